import { randomUUID } from 'node:crypto';
import { messageOf } from '../../base/errors.js';
import { plural } from '../../base/text.js';
import { PACKAGE } from '../../base/version.js';
import { idleRules } from '../../call/policy/idle-rules.js';
import { lackForLogins } from '../../config/auth.js';
import type { Config } from '../../config/config.js';
import { isPersonal } from '../../config/server.js';
import { checkModel } from '../../search/hub/check.js';
import { openStore } from '../../store/open.js';
import { checkHostEntries } from '../init/check.js';
import { type Trial, tryServers } from '../servers/trial.js';

export interface Finding {
  /** What was checked, such as `store` or `server github`. */
  subject: string;
  /** A `note` is worth knowing, and no fault. */
  verdict: 'ok' | 'note' | 'fault';
  message: string;
  cure?: string;
}

export function checkNode(version = process.versions.node): Finding {
  const least = PACKAGE.engines.node.replace('>=', '');
  const message = `${version}, at ${process.execPath}`;
  if (version.localeCompare(least, 'en', { numeric: true }) >= 0) return { subject: 'node', verdict: 'ok', message };
  return { subject: 'node', verdict: 'fault', message, cure: `Install Node ${least} or later.` };
}

export async function checkStore({ store: setting }: Config): Promise<Finding[]> {
  const subject = 'store';
  try {
    const store = await openStore(setting);
    const key = `doctor-1/${randomUUID()}`;
    const risks = await store
      .set(key, 'test', 60_000)
      .then(() => store.delete(key))
      .then(() => store.risks?.() ?? [])
      .finally(() => store.close?.());
    if (risks.length > 0) return risks.map((message) => ({ subject, verdict: 'fault', message }));
    // A URL may hold a password.
    return [{ subject, verdict: 'ok', message: `${setting.split(':')[0]}, which can be written` }];
  } catch (error) {
    const cure =
      setting === 'files'
        ? 'Free some space there, or mend its permissions.'
        : 'Start it, or correct "store" in the config.';
    return [{ subject, verdict: 'fault', message: messageOf(error), cure }];
  }
}

export async function checkAuth({ auth, servers }: Config): Promise<Finding[]> {
  if (!auth) return [];
  const subject = 'sign-in';
  const { IdentityProvider } = await import('../../upstream/oauth/identity-provider.js');
  const provider = new IdentityProvider(auth);
  await provider.refresh();
  const lack = servers.some(({ credentials }) => credentials === 'user') ? lackForLogins(auth) : undefined;
  const faults = [provider.problem ?? [], lack ?? []].flat();
  if (faults.length > 0) return faults.map((message) => ({ subject, verdict: 'fault', message }));
  return [{ subject, verdict: 'ok', message: `${auth.issuer}, whose keys can be fetched` }];
}

export async function checkEmbeddings({ search }: Config): Promise<Finding> {
  const { state, message, cure } = await checkModel(search.embeddings, search.mirror);
  return { subject: 'model', verdict: state === 'unavailable' ? 'fault' : 'ok', message, cure };
}

/** A team's hosts are on other machines, and `init` is not for them. */
export async function checkHosts(file: string, isForTeam: boolean): Promise<Finding[]> {
  const { entries, waiting, failures } = await checkHostEntries(file);
  if (entries.length + failures.length === 0 && !isForTeam)
    return [
      {
        subject: 'hosts',
        verdict: 'note',
        message: 'No host is known to start Toolway on this config.',
        cure: 'To set them up, run: toolway init --write',
      },
    ];
  const byFile = [...new Set(entries.map((entry) => entry.file))].map((each) =>
    entries.filter((entry) => entry.file === each),
  );
  const findings = byFile.flatMap((ofFile): Finding[] => {
    const { host: subject, file } = ofFile[0] as (typeof entries)[number];
    // A moved Node breaks all of a host's entries alike, and is said once.
    const faults = new Map(ofFile.flatMap(({ faults }) => faults.map(({ cause, cure }) => [cause, cure])));
    if (faults.size > 0)
      return [...faults].map(([cause, cure]) => ({ subject, verdict: 'fault', message: `${file}: ${cause}`, cure }));
    return [
      { subject, verdict: 'ok', message: `${file} starts Toolway for ${ofFile.map(({ entry }) => entry).join(', ')}` },
    ];
  });
  return [
    ...findings,
    ...waiting.map(({ host, caveat }): Finding => ({ subject: host, verdict: 'note', message: caveat })),
    ...failures.map((message): Finding => ({ subject: 'hosts', verdict: 'fault', message })),
  ];
}

export const checkServers = (config: Config, timeoutMs: number): Promise<Finding[]> =>
  tryServers(config, timeoutMs, (trials, { catalog, runtime: { review } }) => [
    ...idleRules(catalog).map(
      ({ message, meant }): Finding => ({ subject: 'policy', verdict: meant.length > 0 ? 'fault' : 'note', message }),
    ),
    ...trials.flatMap((trial, at): Finding[] => {
      const subject = `server ${trial.server.name}`;
      if (isPersonal(trial.server) && trial.error?.code === 'forbidden')
        return [{ subject, verdict: 'note', message: "It was not tried, as it is reached in each person's own name." }];
      if (trial.error) return [{ subject, verdict: 'fault', message: trial.error.message, cure: cureFor(trial) }];
      const upstream = catalog.upstreams[at] as (typeof catalog.upstreams)[number];
      const message = plural(upstream.lists.profile.tools?.length ?? 0, 'tool');
      const { changed } = review.findings(upstream);
      if (changed.length === 0) return [{ subject, verdict: 'ok', message }];
      return [
        {
          subject,
          verdict: 'note',
          message: `${message}, of which ${changed.length} changed`,
          cure: 'Run: toolway review',
        },
      ];
    }),
  ]);

/** Some messages end in their own cure. */
function cureFor({ server: { name, problem, endpoint }, error }: Trial): string | undefined {
  if (problem && /variable .* is not set/.test(problem))
    return 'Set it where your host starts, or give the entry an "envFile". A host with a window does not read your shell\'s profile.';
  if (problem) return 'Correct the entry in the config.';
  if (error?.code === 'login_required' || /Install it/.test(error?.message ?? '')) return undefined;
  if (endpoint.transport === 'openapi') return 'Check its "openapi" and "url".';
  if (endpoint.transport !== 'stdio') return 'Check its "url", and that it is running and can be reached from here.';
  const slow = error?.code === 'timeout' ? 'If it is only slow, pass a longer --timeout. ' : '';
  return `${slow}Mend what its stderr complains of, usually in its "args" or "env". For all of it, run: toolway logs ${name}`;
}
