// Asks a server one question after another through a maker's own SDK, and prints what the SDK made
// of each answer. Usage: node read.mjs <api> <base URL> <key> <question>...
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

/**
 * @typedef {object} Reading
 * @property {string} text
 * @property {[name: string, input: unknown][]} calls
 * @property {boolean} thought
 * @property {string | null | undefined} stop
 * @property {(number | null | undefined)[]} tokens Input and output.
 */

const [api, baseURL, apiKey, ...questions] = process.argv.slice(2);
const model = "any";
const openai = new OpenAI({ baseURL, apiKey, maxRetries: 0 });
const anthropic = new Anthropic({ baseURL: baseURL.replace(/\/v1$/, ""), apiKey, maxRetries: 0 });

/** @type {(content: string) => Promise<Reading>} */
async function completions(content) {
  const stream = openai.chat.completions.stream({
    model,
    messages: [{ role: "user", content }],
    stream_options: { include_usage: true },
  });
  const { choices, usage } = await stream.finalChatCompletion();
  const { message, finish_reason } = choices[0];
  const calls = (message.tool_calls ?? []).filter((call) => call.type === "function");
  return {
    text: message.content ?? "",
    calls: calls.map((call) => [call.function.name, JSON.parse(call.function.arguments)]),
    thought: "reasoning_content" in message,
    stop: finish_reason,
    tokens: [usage?.prompt_tokens, usage?.completion_tokens],
  };
}

/** @type {(content: string) => Promise<Reading>} */
async function responses(content) {
  const stream = openai.responses.stream({
    model,
    input: [{ type: "message", role: "user", content }],
    store: false,
    include: ["reasoning.encrypted_content"],
  });
  let text = "";
  stream.on("response.output_text.delta", ({ delta }) => {
    text += delta;
  });
  const { output, status, usage, error } = await stream.finalResponse();
  if (status !== "completed") {
    throw new Error(error?.message ?? `the response is ${status}`);
  }
  const calls = output.filter((item) => item.type === "function_call");
  return {
    text,
    calls: calls.map((call) => [call.name, JSON.parse(call.arguments)]),
    thought: output.some((item) => item.type === "reasoning" && item.encrypted_content),
    stop: status,
    tokens: [usage?.input_tokens, usage?.output_tokens],
  };
}

/** @type {(content: string) => Promise<Reading>} */
async function messages(content) {
  const stream = anthropic.messages.stream({
    model,
    max_tokens: 100,
    messages: [{ role: "user", content }],
  });
  const { content: blocks, stop_reason, usage } = await stream.finalMessage();
  const calls = blocks.filter((block) => block.type === "tool_use");
  return {
    text: blocks.map((block) => (block.type === "text" ? block.text : "")).join(""),
    calls: calls.map((call) => [call.name, call.input]),
    thought: blocks.some((block) => block.type === "thinking" && block.thinking && block.signature),
    stop: stop_reason,
    tokens: [usage.input_tokens, usage.output_tokens],
  };
}

/** @type {Record<string, (content: string) => Promise<Reading>>} */
const readers = {
  "openai-completions": completions,
  "openai-responses": responses,
  "anthropic-messages": messages,
};

/** @param {Error} error */
const failure = (error) => ({ error: error.constructor.name, message: error.message });

for (const question of questions) {
  console.log(JSON.stringify(await readers[api](question).catch(failure)));
}
