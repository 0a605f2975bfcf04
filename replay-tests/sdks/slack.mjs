// Is a Slack app, through Slack's own libraries. It answers a message with a button, waits for the
// press, meets some errors, and prints what it saw. Usage: node slack.mjs <API root> <bot token> <app token>
import { SocketModeClient } from "@slack/socket-mode";
import { LogLevel, WebAPIPlatformError, WebAPIRateLimitedError, WebClient } from "@slack/web-api";

const [slackApiUrl, botToken, appToken] = process.argv.slice(2);
const options = { slackApiUrl, retryConfig: { retries: 0 }, rejectRateLimitedCalls: true };
const logLevel = LogLevel.ERROR;
const web = new WebClient(botToken, { ...options, logLevel });
const socket = new SocketModeClient({ appToken, clientOptions: options, logLevel });

/** @type {(call: Promise<unknown>) => Promise<string | number>} */
async function failureOf(call) {
  try {
    await call;
    return "none";
  } catch (error) {
    if (error instanceof WebAPIPlatformError) return error.data.error;
    if (error instanceof WebAPIRateLimitedError) return error.retryAfter;
    throw error;
  }
}

/** @type {(name: string) => Promise<any>} */
async function acknowledged(name) {
  const envelope = await new Promise((resolve) => socket.once(name, resolve));
  await envelope.ack();
  return envelope.body;
}

const bot = await web.auth.test();
const [mention, press] = [acknowledged("app_mention"), acknowledged("interactive")];
socket.on("message", ({ ack }) => ack());
await socket.start();

const { event } = await mention;
const { channel, thread_ts } = event;
const file = await fetch(event.files[0].url_private, {
  headers: { authorization: `Bearer ${botToken}` },
});
const thread = await web.conversations.replies({ channel, ts: thread_ts, limit: 1 });
const info = await web.conversations.info({ channel });
const direct = await web.conversations.open({ users: event.user });
const errors = [
  await failureOf(web.chat.postMessage({ channel: direct.channel?.id ?? "", text: "Too soon" })),
  await failureOf(web.chat.postMessage({ channel: "C0NOWHERE", text: "Lost" })),
  await failureOf(new WebClient("xoxb-wrong", options).auth.test()),
];

const label = /** @type {const} */ ({ type: "plain_text", text: "Yes" });
await web.chat.postMessage({
  channel,
  thread_ts,
  text: "Sure?",
  blocks: [
    { type: "section", text: { type: "mrkdwn", text: "*Sure*, @here?" } },
    { type: "actions", elements: [{ type: "button", action_id: "a", text: label, value: "yes" }] },
  ],
});
const { actions } = await press;
await socket.disconnect();

const seen = {
  text: event.text.replace(bot.user_id, "bot"),
  file: await file.text(),
  opening: thread.messages?.[0].text,
  isGroupDm: info.channel?.is_mpim,
  pressed: actions[0].value,
  errors,
};
console.log(JSON.stringify(seen));
