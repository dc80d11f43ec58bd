import { once } from 'node:events';
import { existsSync, lstatSync, readdirSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { join, posix, resolve } from 'node:path';
import { folders, realPath } from '../base/files/paths.js';
import { ownerOf } from '../config/find.js';

// The running gateways of this user. Each has a record in the state folder, and one socket that only this user can open.

/** The version of what is said over a gateway's socket. A record of another is ignored, and its gateway replaced. */
export const PROTOCOL = 1;

export interface Address {
  format: typeof PROTOCOL;
  /** Absent for the background gateway, which is its config's for as long as the record names it. */
  kind?: 'stdio' | 'http';
  config: string;
  pid: number;
  socket: string;
  version: string;
  /** The script that it runs, which tells one installation from another. */
  script: string;
  /** The Node that runs it. Releases up to 0.2.0 don't say. */
  node?: string;
  /** A gateway without this may take a prompt hook for a window. */
  answersHooks?: true;
}

/** macOS cuts a longer socket path short, and Linux one of four bytes more. */
const SOCKET_PATH_BYTES = 103;

const sharedFolder = () => resolve(folders().state, 'shared');

/** 64-bit FNV-1a. Loading node:crypto for one file name would slow every host's start. */
export const fingerprint = (text: string): string =>
  Buffer.from(text)
    .reduce((hash, byte) => BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n), 0xcbf29ce484222325n)
    .toString(16);

/** The files of a config's background gateway. All paths to one config, and its projects' configs, lead to the same ones. */
export function filesOf(config: string): Record<'folder' | 'address' | 'lock' | 'log' | 'ports', string> {
  const real = realPath(ownerOf(config));
  const folder = sharedFolder();
  const stem = join(folder, fingerprint(real));
  return { folder, address: `${stem}.json`, lock: `${stem}.lock`, log: `${stem}.log`, ports: `${stem}.ports` };
}

/** A relay finds the background gateway by its config alone. Any number of others may serve one config. */
export const addressFileOf = ({ kind, config, pid }: Pick<Address, 'kind' | 'config' | 'pid'>): string =>
  kind ? resolve(folders().state, 'standalone', `${pid}.json`) : filesOf(config).address;

/** With `config`, only those that serve that file. What a killed gateway has left behind is removed. */
export async function runningGateways(config?: string): Promise<Address[]> {
  const files = [sharedFolder(), resolve(folders().state, 'standalone')].flatMap((folder) =>
    (existsSync(folder) ? readdirSync(folder) : [])
      .filter((name) => name.endsWith('.json'))
      .map((name) => join(folder, name)),
  );
  const check = async (file: string) => {
    const address = readAddress(file);
    if (!address || (config !== undefined && realPath(ownerOf(address.config)) !== realPath(ownerOf(config))))
      return [];
    if ((await reach(address))?.destroy()) return [address];
    if (address.kind && !isAlive(address.pid)) {
      removeSocket(address);
      rmSync(file, { force: true });
    }
    return [];
  };
  return (await Promise.all(files.map(check))).flat();
}

/** The CLI's own file. */
export const ownScript = (): string => realpathSync(process.argv[1] as string);

export function readAddress(file: string): Address | undefined {
  try {
    const address: Address = JSON.parse(readFileSync(file, 'utf8'));
    return address.format === PROTOCOL ? address : undefined;
  } catch {
    return undefined;
  }
}

/** Where to listen: in the first of the folders that is short enough. `id` is random, so no one can be there first. */
export function socketPath(id: string, candidates: string[], platform: NodeJS.Platform): string {
  const name = `toolway-${id}`;
  if (platform === 'win32') return `\\\\.\\pipe\\${name}`;
  const paths = candidates.map((folder) => posix.join(folder, `${name}.sock`));
  return paths.find((path) => Buffer.byteLength(path) <= SOCKET_PATH_BYTES) ?? `/tmp/${name}.sock`;
}

/** A killed gateway leaves its socket behind, though no named pipe. */
export function removeSocket({ socket }: Address): void {
  if (process.platform !== 'win32' && isOwn(socket)) rmSync(socket, { force: true });
}

const isOwn = (path: string) => lstatSync(path, { throwIfNoEntry: false })?.uid === process.getuid?.();

/**
 * Whether a host that has just started should replace the running gateway. An older installation yields, or two of
 * them would take turns. One that was itself downgraded doesn't, as the running gateway's files are gone.
 */
export function replaces(ours: Pick<Address, 'version' | 'script'>, theirs: typeof ours): boolean {
  if (ours.version === theirs.version) return false;
  return ours.script === theirs.script || ours.version.localeCompare(theirs.version, 'en', { numeric: true }) > 0;
}

/** Whether a gateway's Toolway or Node has been moved or removed, so that it can't load or start any more of itself. */
export const isUprooted = ({ script, node = script }: Address): boolean => !existsSync(script) || !existsSync(node);

/** Whether this user has such a process. */
export function isAlive(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** A connection to the gateway, if it is still there. A host's variables go to no other user who took a dead one's place. */
export async function reach({ pid, socket: path }: Address): Promise<Socket | undefined> {
  try {
    if (!isAlive(pid) || (process.platform !== 'win32' && !isOwn(path))) return undefined;
    const socket = connect(path);
    await once(socket, 'connect');
    // Its 'close' follows, and says all that matters.
    return socket.on('error', () => {});
  } catch {
    return undefined;
  }
}
