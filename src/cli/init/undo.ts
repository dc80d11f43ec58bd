import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../base/errors.js';
import { isObject, type JsonObject } from '../../base/json.js';
import { isText, objectAt, readText, valueAt } from '../../config/formats/document.js';
import type { FileChange } from '../../config/formats/open.js';
import { fromText, openFile } from '../../config/formats/open.js';
import type { Machine } from '../../config/hosts/machine.js';
import { gatewayOf } from '../../config/hosts/self.js';
import { edited, replace, sha256 } from './file.js';
import type { Ledger } from './ledger.js';
import { openLedger } from './migrate.js';
import { addedByUser, importedAs, lastChanges, type Pairing } from './plan/import.js';
import { Target } from './plan/target.js';
import { candidateFor, survey } from './survey.js';
import { backUp, configsIn, readUndoLogs, statePath, type UndoLog, undoLogPath } from './undo-log.js';

export interface Undone {
  file: string;
  /** Whether the file is again what it was, byte for byte. */
  exact: boolean;
  /** Entries that were changed by someone else since, and so were not put back. */
  kept: string[];
  backup: string;
  /** What was changed in Toolway's config since, and so is not in the entries that came back. */
  edits: Edit[];
}

interface Edit {
  /** Of a server, or of a policy. */
  name: string;
  config: string;
  change: 'added' | 'changed' | 'removed' | 'policy';
  /** The keys that differ; never their values, which may be secrets. */
  keys?: string[];
}

/** Takes back the recorded changes. A file that fails keeps its undo log, so that it can be tried again. */
export async function undoAll(config: string, isChosen: (file: string) => boolean, machine: Machine) {
  const undone: Undone[] = [];
  const failures: string[] = [];
  const undoLogs = await readUndoLogs((error) => failures.push(messageOf(error)));
  for (const undoLog of undoLogs.filter(({ file }) => isChosen(file))) {
    const { file, steps } = undoLog;
    try {
      // Undoing must work even when Toolway's own config is broken.
      const edits = await laterEdits(undoLog, config, machine).catch(() => []);
      if (existsSync(file)) undone.push({ ...(await undo(undoLog)), edits });
      else if (!steps[0]?.created) failures.push(`${file} is gone. What it once held is in ${steps[0]?.backup}.`);
      await removePlugins(undoLog);
      await rm(undoLogPath(file));
    } catch (error) {
      failures.push(messageOf(error));
    }
  }
  return { undone, failures };
}

/** Removes the plug-ins of Toolway's own that the host's file no longer names. */
async function removePlugins({ file, steps }: UndoLog): Promise<void> {
  const text = await readText(file).catch(() => '');
  const added = steps.flatMap(({ changes }) => changes.flatMap(({ after }) => after)).filter(isText);
  const own = added.filter((url) => url.startsWith(`${pathToFileURL(statePath())}/`) && !text.includes(url));
  await Promise.all(own.map((url) => rm(fileURLToPath(url), { force: true })));
}

async function undo({ file, steps }: UndoLog): Promise<Omit<Undone, 'edits'>> {
  const current = await openFile(file);
  const kept = new Set<string>();
  let state = current;
  let exact = true;
  for (const { backup: saved, written, changes } of steps.toReversed()) {
    // The state folder may have moved since.
    const backup = statePath('backups', basename(saved));
    if (sha256(state.text) === written && existsSync(backup)) {
      state = await fromText(file, await readText(backup));
      continue;
    }
    exact = false;
    const reversals: FileChange[] = [];
    for (const change of changes) {
      const reversal = reverse(change, valueAt(state.root, change.path));
      if (reversal) reversals.push(reversal);
      else kept.add(String(change.path.at(-1)));
    }
    state = await fromText(file, await edited(state, reversals));
    // An object that was made only to hold a hook or a rule goes with it.
    const before = await openFile(backup).catch(() => state);
    const emptied = [...new Set(changes.map(({ path }) => String(path[0])))].filter(
      (key) => isDeepStrictEqual(state.root[key], {}) && !Object.hasOwn(before.root, key),
    );
    state = await fromText(
      file,
      await edited(
        state,
        emptied.map((key) => ({ path: [key] })),
      ),
    );
  }
  if (!exact) await backUp(current);
  if (exact && steps[0]?.created) await rm(file);
  else if (state.text !== current.text) await replace(current, state.text);
  return { file, exact, kept: [...kept], backup: steps[0]?.backup ?? '' };
}

/** The change that takes this one back, unless someone has put something else in its place. */
function reverse({ path, before, after }: FileChange, now: unknown): FileChange | undefined {
  if (isDeepStrictEqual(now, after) || isDeepStrictEqual(now, before)) return { path, after: before };
  if (Array.isArray(now) && Array.isArray(after)) return { path, after: withoutAdditions(now, before, after) };
  if (!isObject(now) || !isObject(after) || !gatewayOf(now)) return undefined;
  if (!isObject(before)) return { path, after: before };
  // Still the gateway's entry: the keys that were replaced come back, and the user's edits to the others stay.
  const restored = (key: string) => {
    if (isDeepStrictEqual(before[key], after[key])) return now[key];
    if (isDeepStrictEqual(now[key], after[key])) return before[key];
    if (key === 'tools')
      return Object.fromEntries(Object.entries(objectAt(now, [key])).filter(([tool]) => tool !== 'read_result'));
    return key === 'enabled_tools' && Array.isArray(now[key])
      ? withoutAdditions(now[key], before[key], after[key])
      : before[key];
  };
  const keys = [...new Set([...Object.keys(before), ...Object.keys(now)])];
  return {
    path,
    after: Object.fromEntries(keys.map((key) => [key, restored(key)]).filter(([, value]) => value !== undefined)),
  };
}

function withoutAdditions(now: unknown[], before: unknown, after: unknown): unknown[] {
  const has = (list: unknown, item: unknown) =>
    Array.isArray(list) && list.some((other) => isDeepStrictEqual(other, item));
  return now.filter((item) => has(before, item) || !has(after, item));
}

/** How the servers of a host's configs now differ from the entries that the host is about to get back. */
async function laterEdits(undoLog: UndoLog, userConfig: string, machine: Machine): Promise<Edit[]> {
  const candidate = candidateFor(undoLog.file, machine);
  const { files } = await survey(candidate ? [candidate] : [], { machine, undoLogs: [undoLog], folders: [] });
  const ledger = await openLedger(userConfig, machine);
  const pairings: Pairing[] = [];
  for (const from of files) {
    for (const scope of from.scopes) {
      for (const config of configsIn(undoLog, scope.at)) {
        if (existsSync(config))
          pairings.push({ from, scope, target: await Target.open(config, scope.project, machine.home) });
      }
    }
  }
  return pairings.flatMap((pairing) => editsIn(pairing, ledger));
}

function editsIn(pairing: Pairing, ledger: Ledger): Edit[] {
  const { scope, target } = pairing;
  const config = target.file;
  const moved = scope.servers.filter(({ moved }) => moved);
  const own = moved.map(({ name }) => importedAs(pairing, name, ledger));
  const changed = moved.flatMap(({ name, entry }, at): Edit[] => {
    const as = own[at];
    // An entry that the user took out of the host does not come back.
    const isOut = lastChanges(pairing).get(name)?.after && !scope.gateways.some((gateway) => gateway.name === name);
    if (isOut) return [];
    if (as === undefined) return [{ name, config, change: 'removed' }];
    const held = target.servers.get(as) ?? {};
    const keys = [...target.differences(as, entry), ...(held.tools ? ['tools'] : [])].flatMap((key) =>
      innerKeys(key, held, entry),
    );
    return keys.length > 0 ? [{ name, config, change: 'changed', keys }] : [];
  });
  const added = addedByUser(target, ledger).filter((name) => !own.includes(name));
  const policies = ledger.state.policies.filter(
    ({ config: of, file, name, tools }) =>
      of === config && file === pairing.from.file && !isDeepStrictEqual(target.policy(name), tools),
  );
  return [
    ...changed,
    ...added.map((name): Edit => ({ name, config, change: 'added' })),
    ...policies.map(({ name }): Edit => ({ name, config, change: 'policy' })),
  ];
}

/** `env.PASSWORD` says more than `env`. */
function innerKeys(key: string, held: JsonObject, original: JsonObject): string[] {
  const [now, then] = [objectAt(held, [key]), objectAt(original, [key])];
  const inner = Object.keys({ ...then, ...now }).filter((name) => !isDeepStrictEqual(now[name], then[name]));
  return inner.length > 0 ? inner.map((name) => `${key}.${name}`) : [key];
}
