import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { configPath, parentOf } from '../../config/find.js';
import { valueAt } from '../../config/formats/document.js';
import { type Machine, thisMachine } from '../../config/hosts/machine.js';
import { helperOf } from '../../config/hosts/self.js';
import { Ledger } from './ledger.js';
import { missingPaths, whyNotHttp } from './plan/entries.js';
import { Target } from './plan/target.js';
import type { HostScope } from './survey.js';
import { pointedFiles } from './sync.js';

export interface EntryFault {
  cause: string;
  cure: string;
}

export interface CheckedEntries {
  /** Every entry for this config in the files that `init` has changed. One without `faults` would start. */
  entries: { host: string; file: string; entry: string; faults: EntryFault[] }[];
  /** What the user has yet to do, for each host whose prompt hook waits for that. */
  waiting: { host: string; caveat: string }[];
  /** A sentence for each host whose files can't be read. */
  failures: string[];
}

/** Whether the entries that `init` wrote for a config would still start Toolway. It changes and starts nothing. */
export async function checkHostEntries(configFile: string, machine = thisMachine()): Promise<CheckedEntries> {
  const config = resolve(configFile);
  const { files, failures } = await pointedFiles(config, machine);
  // A config that can't be parsed is a fault of its own, and no entry's.
  const target = await Target.open(config, undefined, machine.home).catch(() => undefined);
  const entries = files.flatMap(({ host, file, scopes }) =>
    scopes.flatMap((scope) =>
      scope.gateways
        .filter(
          (gateway) => gateway.config !== undefined && [gateway.config, parentOf(gateway.config)].includes(config),
        )
        .map((gateway) => ({
          host: host.name,
          file,
          entry: gateway.name,
          faults: faultsOf(
            gateway,
            gateway.config as string,
            gateway.config === config ? target : undefined,
            scope,
            machine,
          ),
        })),
    ),
  );
  const { hooks = true } = (await Ledger.open()).state;
  const waiting = files.flatMap(({ host: { name, hook }, root }) =>
    hooks && hook?.caveat && hook.isWaiting?.(root) ? { host: name, caveat: hook.caveat } : [],
  );
  return { entries, waiting, failures };
}

function faultsOf(
  { raw, domain, policy }: HostScope['gateways'][number],
  config: string,
  target: Target | undefined,
  scope: HostScope,
  machine: Machine,
): EntryFault[] {
  const { project } = scope;
  const { env } = machine;
  const options = project || config === configPath(undefined, env) ? '' : ` --config ${JSON.stringify(config)}`;
  const run = `Run \`toolway init --write${options}\`${project ? ` in ${project}` : ''}`;
  const { node, script } = missingPaths(raw);
  const faults: EntryFault[] = [];
  if (node) faults.push({ cause: `It starts Node from ${node}, which is gone.`, cure: `${run} to name this Node.` });
  if (script)
    faults.push({ cause: `It starts Toolway from ${script}, which is gone.`, cure: `${run} to name this Toolway.` });
  const proxied = helperOf(raw) && whyNotHttp(scope, machine);
  if (proxied)
    faults.push({ cause: `It is reached over HTTP, though ${proxied}.`, cure: `${run} to give it a relay.` });
  if (!existsSync(config)) {
    const cure = `${run} to import the host's servers again from the backup, or \`toolway init --undo\`.`;
    return [...faults, { cause: `Its config, ${config}, is gone.`, cure }];
  }
  if (!target) return faults;
  if (domain !== undefined && !target.isLive(domain) && !valueAt(target.opened.root, ['domains', domain])) {
    const state = target.servers.has(domain) ? 'disabled in' : 'no longer in';
    faults.push({ cause: `Its server "${domain}" is ${state} the config.`, cure: `${run} to remove the entry.` });
  }
  if (policy !== undefined && !target.policy(policy))
    faults.push({ cause: `Its policy "${policy}" is no longer in the config.`, cure: `${run} to write it again.` });
  return faults;
}
