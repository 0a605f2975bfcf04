// A grammY bot that answers one message and one press, and prints what it made of them.
// Usage: node telegram.mjs <API root> <token> <poll|webhook>
import { once } from "node:events";
import { createServer } from "node:http";
import { Bot, GrammyError, InlineKeyboard, webhookCallback } from "grammy";

const [apiRoot, token, mode] = process.argv.slice(2);
const bot = new Bot(token, { client: { apiRoot } });
const allowed_updates = /** @type {const} */ (["message", "callback_query"]);

/** @type {(line: object) => void} */
const report = (line) => console.log(JSON.stringify(line));

/** @type {(error: unknown) => void} */
function reportRefusal(error) {
  if (!(error instanceof GrammyError)) {
    throw error;
  }
  report({ code: error.error_code, parameters: error.parameters });
}

bot.on("message:document", async (context) => {
  const file = await context.getFile();
  const download = await fetch(`${apiRoot}/file/bot${token}/${file.file_path}`);
  const [mention] = context.entities("mention");
  report({ mentioned: mention.text === `@${context.me.username}`, file: await download.text() });

  await context.replyWithChatAction("typing");
  await context.reply("Too soon").catch(reportRefusal);
  await context.api.sendMessage(1, "To nobody").catch(reportRefusal);
  await context.api.sendMessage(context.from.id, "<b>Go</b> &lt;on&gt;?", {
    parse_mode: "HTML",
    reply_markup: new InlineKeyboard().text("Yes", "yes"),
  });
});

bot.on("callback_query:data", async (context) => {
  await context.answerCallbackQuery();
  report({ pressed: context.callbackQuery.data });
  process.exit(0);
});

if (mode === "poll") {
  await bot.start({ allowed_updates });
} else {
  const secretToken = "of-the-script";
  const server = createServer(webhookCallback(bot, "http", { secretToken }));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  const options = { secret_token: secretToken, allowed_updates };
  await bot.api.setWebhook(`http://127.0.0.1:${port}/`, options);
}
