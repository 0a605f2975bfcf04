// Runs discord.js against a server, and prints what it made of each step as a line of JSON.
// Usage: node discord.mjs <API root> <token>
import { once } from "node:events";
import {
  ActionRowBuilder,
  ButtonBuilder,
  ButtonStyle,
  Client,
  Events,
  GatewayIntentBits,
} from "discord.js";

const [apiRoot, token] = process.argv.slice(2);
const { Guilds, GuildMessages, MessageContent } = GatewayIntentBits;
const client = new Client({
  intents: [Guilds, GuildMessages, MessageContent],
  rest: { api: apiRoot.replace(/\/v10$/, "") },
});

/** @param {object} step */
const print = (step) => console.log(JSON.stringify(step));

/** @param {import("discord.js").DiscordAPIError} error */
const failure = (error) => ({ error: error.code });

await Promise.all([once(client, Events.ClientReady), client.login(token)]);
print({ bot: client.user?.id });

const [message] = /** @type {[import("discord.js").Message<true>]} */ (
  await once(client, Events.MessageCreate)
);
const { channel } = message;
const file = await fetch(message.attachments.first()?.url ?? "");
print({
  text: message.cleanContent,
  author: message.author.id,
  mentioned: message.mentions.users.has(client.user?.id ?? ""),
  parent: channel.isThread() && channel.parentId,
  file: await file.text(),
});

const pressed = once(client, Events.InteractionCreate);
const button = new ButtonBuilder().setStyle(ButtonStyle.Primary).setLabel("Yes").setCustomId("yes");
const reply = {
  content: "**Hello** @everyone",
  components: [new ActionRowBuilder({ components: [button] }).toJSON()],
  nonce: "once",
  enforceNonce: true,
};
await channel.sendTyping();
const [first, second] = [await channel.send(reply), await channel.send(reply)];
const direct = await message.author.send("In private");
print({ isOne: first.id === second.id, isDirect: direct.channel.isDMBased() });

const [press] = /** @type {[import("discord.js").ButtonInteraction]} */ (await pressed);
const resumed = once(client, Events.ShardResume);
await press.deferUpdate();
print({ pressed: press.customId, by: press.user.id });

await resumed;
print(await channel.send("x".repeat(2001)).catch(failure));
process.exit(0);
