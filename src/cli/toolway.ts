#!/usr/bin/env node

// A reader such as `head` may leave early.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

const args = process.argv.slice(2);
const [command, flag, host, option, config] = args;
// A prompt hook, as `init` writes it, has no time for the parser of command lines.
const isHook =
  command === 'route' &&
  flag === '--hook' &&
  host &&
  (args.length === 3 || (args.length === 5 && option === '--config'));

if (isHook) void import('./route/hook.js').then(({ runHook }) => runHook(host, config));
else void import('./program.js').then(({ runCommand }) => runCommand(args));

export {};
