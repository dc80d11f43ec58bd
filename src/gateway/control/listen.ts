import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import type { Server } from 'node:http';
import { createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname } from 'node:path';
import { writeAtomically } from '../../base/files/atomic-write.js';
import { VERSION } from '../../base/version.js';
import {
  type Address,
  addressFileOf,
  ownScript,
  PROTOCOL,
  readAddress,
  removeSocket,
  socketPath,
} from '../registry.js';

const OPEN_BRACE = 123;

export interface Listeners {
  /** For a relay or a headers helper, whose first line is JSON. Only the background gateway has those. */
  hello?(socket: Socket): void;
  /** For the CLI, which speaks HTTP. It is loaded only when somebody does. */
  http(): Promise<Server>;
}

/** Opens this process's socket, and writes its record in the registry. `close` undoes both. */
export async function register(
  { kind, config }: Pick<Address, 'kind' | 'config'>,
  listeners: Listeners,
): Promise<{ address: Address; close(): void }> {
  const file = addressFileOf({ kind, config, pid: process.pid });
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  const socket = socketPath(randomBytes(8).toString('hex'), [dirname(file), tmpdir()], process.platform);
  // A mask leaves no moment in which the socket is open to others, as a later chmod would. It also holds for
  // folders that other threads make just then, so it takes nothing from the owner.
  const mask = process.umask(0o077);
  const server = createServer((connection) => accept(connection, listeners))
    .listen(socket)
    .unref();
  process.umask(mask);
  await once(server, 'listening');

  const former = readAddress(file);
  const address: Address = {
    format: PROTOCOL,
    kind,
    config,
    pid: process.pid,
    socket,
    version: VERSION,
    script: ownScript(),
    answersHooks: true,
    node: process.execPath,
  };
  await writeAtomically(file, JSON.stringify(address), 0o600);
  if (former) removeSocket(former);
  const close = () => {
    if (readAddress(file)?.socket === socket) rmSync(file, { force: true });
    server.close();
  };
  return { address, close };
}

/** A connection that says nothing stays open, and so tells `toolway stop` when the process has ended. */
function accept(socket: Socket, { hello, http }: Listeners): void {
  socket.on('error', () => {}).unref();
  socket.once('data', async (first: Buffer) => {
    socket.pause().unshift(first);
    try {
      if (first[0] === OPEN_BRACE && hello) hello(socket.ref());
      else (await http()).emit('connection', socket);
      socket.resume();
    } catch {
      // An upgrade may have removed the files that this process has yet to load.
      socket.destroy();
    }
  });
}
