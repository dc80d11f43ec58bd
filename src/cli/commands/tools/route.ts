import type { Command } from 'commander';
import { Option } from 'commander';
import { HOSTS } from '../../../config/hosts/known.js';
import { routeTools } from '../../../view/router.js';
import { withToolway } from '../../open.js';
import { runHook } from '../../route/hook.js';
import { print, printJson, UsageError } from '../../terminal/output.js';
import { CONFIG, JSON_OUTPUT } from '../options.js';
import { untilReady } from './search.js';

export const define = (command: Command) =>
  command
    .description('print the tools that a request needs, ready to call; nothing if none fits')
    .argument('[text...]')
    .addOption(
      new Option('--hook <host>', "read the prompt from this host's hook, and answer in its format").choices(
        HOSTS.filter(({ hook }) => hook).map(({ id }) => id),
      ),
    )
    .option(...CONFIG)
    .option(...JSON_OUTPUT)
    .action((words: string[], { hook, config, json }: { hook?: string; config?: string; json?: boolean }) => {
      if (hook) return runHook(hook, config);
      if (words.length === 0) throw new UsageError('Give the request, as in: toolway route "list my open issues"');
      return route(words.join(' '), config, json);
    });

function route(text: string, config: string | undefined, json = false): Promise<void> {
  return withToolway(config, {}, async (toolway) => {
    const { view } = toolway;
    await untilReady(toolway);
    const tools = await routeTools(view, text, { local: true, hasCodeTools: true });
    const signatures = await Promise.all(
      tools.map((tool) => view.runtime.types.signatureOf(tool, view.catalog, view.scope)),
    );
    if (json) printJson(tools.map(({ name, server, kind }, at) => ({ name, server, kind, signature: signatures[at] })));
    else if (tools.length > 0) print(signatures.join('\n'));
  });
}
