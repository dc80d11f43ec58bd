import type { Mode } from '../../config/config.js';

// What a relay and the background gateway say to each other, beside the host's own messages. A change
// that the other side could not ignore needs a new `PROTOCOL`.

/** The first line on the socket: who the host is, and what it wants to be offered. */
export interface Hello extends EntryFlags {
  config: string;
  env: NodeJS.ProcessEnv;
  cwd: string;
  home: string;
  /** The host's process. */
  pid: number;
  /** From a headers helper: the host will come to this port of 127.0.0.1, with the `token` that it is given. */
  port?: number;
  /** From a prompt hook, which waits for `routed`, and sends a line if that came in time. */
  prompt?: { text: string; conversation?: string; transcript?: string };
}

/** What an entry asks for on its command line. */
export interface EntryFlags {
  mode?: Mode;
  domain?: string;
  policy?: string;
  prefix?: false;
  briefs?: boolean;
  /** The host that `init` wrote the entry for. */
  for?: string;
  /** It serves the servers that its window has as entries of their own. */
  companion?: boolean;
}

/** In place of a hello, from the process that holds this port. A host's HTTP follows. */
export interface Tunnel {
  tunnel: number;
}

/** After `stopped`, only a host's next request brings a gateway back. */
export type Departure = 'stopped' | 'replaced';

/** From the gateway. Each is a line `{"toolway": …}`, which no JSON-RPC message can be taken for. */
export interface Control {
  /** The host's messages may now follow, each of at most this size. */
  welcome?: { messageBytes: number };
  /** For a headers helper, in place of a welcome. */
  token?: string;
  /** For a prompt hook, in place of a welcome: what the model is to be told. */
  routed?: string;
  refusal?: string;
  warning?: string;
  /** The tools that are read-only now, whatever the host's last list said. */
  readOnly?: string[];
  /** The relay is to send no new request, and to hang up once the others are answered. */
  leaving?: Departure;
}

/** Starts the id of a request that a relay repeats for a new gateway. */
export const REPLAY = 'toolway-replay-';

/** How long calls under way get to finish. */
export const DRAIN_MS: Record<Departure, number> = { stopped: 5000, replaced: 30_000 };
