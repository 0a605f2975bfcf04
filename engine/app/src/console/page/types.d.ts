// What the page reads of the answers in `clawtrail::schemas::rpc`.

export type Listing<Item> = { items: Item[]; more: boolean };
export type Words = { status: "shown"; text: string } | { status: "erased" | "withheld" };
export type Hello = { name: string; scopes: string[]; methods: string[] };

export type EventSummary = {
  seq: number;
  at: string;
  type: string;
  session?: string;
  summary: string;
  words?: Words;
};
export type EventPage = { items: EventSummary[]; head: number; next?: number; filtered?: true };

export type Setting = { path: string; value?: unknown };
export type LostOption =
  | ({ kind: "binding"; differs?: string } & Setting)
  | ({ kind: "replaced" } & Setting)
  | { kind: "key"; model: string; profile?: string; reason: string };
export type WhyStep = EventSummary & {
  data: unknown;
  relation: "cause" | "subject" | "effect" | "beside";
  grounds?: { config?: number; rules: Setting[]; lost: LostOption[] };
  subagent?: WhyStep[];
};
export type Why = { steps: WhyStep[]; unfinished: boolean; truncated: boolean; missing?: number };

export type Session = {
  sessionKey: string;
  updatedAt: string;
  running: boolean;
  queued: number;
  activeSubagents: number;
};
export type Entry = {
  seq: number;
  role: string;
  text: string;
  calls?: { name: string; arguments: string }[];
  images?: { mediaType: string; bytes: number }[];
};
export type Span = {
  seq: number;
  at: string;
  kind: string;
  label: string;
  end?: { seq: number; at: string; outcome: string; ok: boolean };
  childSessionKey?: string;
};
export type Turn = { messages: Entry[]; spans: Span[] };
export type Trace = { sessionKey: string; turns: Turn[]; next?: number };

export type Run = {
  status: string;
  childSessionKey: string;
  parentSessionKey: string;
  depth: number;
  model: string;
  label?: string;
  task?: string;
};
export type Cooldown = {
  profile: string;
  resting: boolean;
  reason: string;
  model?: string;
  remainingMs: number;
  seq: number;
};
export type Approval = {
  id: string;
  seq: number;
  sessionKey: string;
  expiresAt: string;
  command?: string;
  workdir?: string;
  place?: string;
  hidden?: string;
};
export type Delivery = {
  id: number;
  status: string;
  reason?: string;
  detail?: string;
  address: { channel: string; accountId: string; to: string };
};
export type Pairing = { channel: string; accountId: string; senderId: string; code?: string };
export type Work = { sessionKey: string; turn?: { step: string }; queue: unknown[] };
export type State = {
  seq: number;
  at: string;
  sessions: Listing<Work>;
  subagents: Listing<Run>;
  approvals: Listing<Approval>;
  deliveries: Listing<Delivery>;
  channels: Listing<{ channel: string; accountId: string; state: string; detail?: string }>;
  cooldowns: Listing<Cooldown>;
  pairings: Listing<Pairing>;
};

export type Status = {
  health: { ok: boolean; problem?: string };
  standby: boolean;
  head: number;
  relay?: { lag: number; problem?: string };
  live?: Record<string, number>;
  signed?: { head: number };
  databaseProblem?: string;
};
export type Recovery = {
  seq: number;
  at: string;
  after: "none" | "stop" | "crash";
  replayed: number;
  found: Record<string, number>;
  interrupted: EventSummary[];
  paused: boolean;
  unresolved: Listing<EventSummary>;
};

export type Results = {
  connect: Hello;
  status: Status;
  "events.list": EventPage;
  "events.why": Why;
  "recovery.get": Recovery;
  "sessions.list": Listing<Session>;
  "sessions.trace": Trace;
  "state.get": State;
  "channels.pairing.approve": unknown;
  "channels.pairing.dismiss": unknown;
  "deliveries.dismiss": unknown;
  "deliveries.retry": unknown;
  "exec.approval.resolve": unknown;
  "gateway.resume": unknown;
  "recovery.resolve": unknown;
  "recovery.retry": unknown;
};

export type Child = Node | string | false | undefined | Child[];

/** What a view is drawn with. `signal` ends when the user leaves it. */
export type Visit = {
  rpc: import("./rpc.js").Rpc;
  params: URLSearchParams;
  signal: AbortSignal;
};
