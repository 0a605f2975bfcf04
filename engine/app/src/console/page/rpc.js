// The connection. It opens again by itself when it is next needed.

/** @import { Hello, Results } from "./types.js" */

/** The token will not do, however often it is tried. */
export class Refused extends Error {}

export class Rpc {
  /** @type {Hello} */
  hello = { name: "", scopes: [], methods: [] };
  /** @type {Promise<WebSocket> | undefined} */
  #socket;
  /** @type {Map<string, { resolve: (result: never) => void, reject: (error: Error) => void }>} */
  #waiting = new Map();
  #requests = 0;
  #token;
  #onChange;

  /**
   * @param {string} token
   * @param {(state: "open" | "lost" | Refused) => void} onChange
   */
  constructor(token, onChange) {
    this.#token = token;
    this.#onChange = onChange;
  }

  /**
   * @template {keyof Results} Method
   * @param {Method} method
   * @param {object} params
   * @returns {Promise<Results[Method]>}
   */
  async call(method, params = {}) {
    return this.#send(await this.open(), method, params);
  }

  /** @param {string} scope */
  may(scope) {
    return this.hello.scopes.includes(scope);
  }

  get hasGateway() {
    return this.hello.methods.includes("status");
  }

  open() {
    this.#socket ??= this.#connect();
    return this.#socket;
  }

  async #connect() {
    const socket = new WebSocket(new URL("rpc", location.href.replace(/^http/, "ws")));
    socket.onmessage = ({ data }) => this.#receive(JSON.parse(data));
    await new Promise((resolve, reject) => {
      socket.onopen = resolve;
      socket.onclose = () => reject(this.#lose());
    });
    this.hello = await this.#send(socket, "connect", { auth: { token: this.#token } });
    this.#onChange("open");
    return socket;
  }

  /**
   * @param {WebSocket} socket
   * @param {string} method
   * @param {object} params
   * @returns {Promise<never>}
   */
  #send(socket, method, params) {
    const id = `${method} ${++this.#requests}`;
    socket.send(JSON.stringify({ id, method, params }));
    return new Promise((resolve, reject) => this.#waiting.set(id, { resolve, reject }));
  }

  /** @param {{ id: string, ok: boolean, result: never, error?: string, retryable?: true }} frame */
  #receive({ id, ok, result, error, retryable }) {
    const request = this.#waiting.get(id);
    if (!request) return;
    this.#waiting.delete(id);
    if (ok) return request.resolve(result);
    const failure = id.startsWith("connect ") && !retryable ? new Refused(error) : new Error(error);
    request.reject(failure);
    if (failure instanceof Refused) this.#onChange(failure);
  }

  #lose() {
    const error = new Error("no answer came. If this was an action, look before you repeat it");
    this.#socket = undefined;
    for (const request of this.#waiting.values()) request.reject(error);
    this.#waiting.clear();
    this.#onChange("lost");
    return error;
  }
}
