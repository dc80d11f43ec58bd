import { copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { build } from 'esbuild';
import { globSync } from 'tinyglobby';
import loadWabt from 'wabt';
import { buildEvalKit } from './eval-kit.js';
import { lightStart } from './light-start.js';
import { writeNotices } from './notices.js';

const common = {
  bundle: true,
  platform: 'node',
  format: 'esm',
  target: 'node20.19',
  logLevel: 'warning',
  metafile: true,
};

const { dependencies, peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

for (const folder of ['cli', 'dashboard', 'eval', 'lib', 'program', 'workers'])
  rmSync(`dist/${folder}`, { recursive: true, force: true });

const programApart = {
  name: 'program-apart',
  setup: (build) =>
    build.onResolve({ filter: /^\.\/program\.js$/ }, () => ({ path: '../program/program.js', external: true })),
};

const builds = await Promise.all([
  // The CLI is bundled, since finding and reading hundreds of small files is most of a start. What loads on first
  // use is a chunk of its own, or stays a package where it is big or brings files.
  build({
    ...common,
    entryPoints: ['src/cli/program.ts'],
    outdir: 'dist/program',
    splitting: true,
    // V8 keeps a module's source for as long as the process runs.
    minify: true,
    plugins: [lightStart],
    mainFields: ['module', 'main'],
    external: ['gpt-tokenizer', 'ioredis', 'jq-wasm', 'undici'],
    // For the CommonJS packages in the bundle.
    define: { __filename: 'import.meta.filename' },
    banner: { js: "import{createRequire as requireFrom}from'node:module';const require=requireFrom(import.meta.url);" },
  }),
  // The command's first file holds all of the prompt hook, which a user waits for at each prompt. It is CommonJS, as
  // starting Node's loader of ES modules takes longer than the hook's own work.
  build({
    ...common,
    format: 'cjs',
    entryPoints: ['src/cli/toolway.ts'],
    outdir: 'dist/cli',
    plugins: [programApart],
    // Modules that the hook shares with the rest use this, which CommonJS lacks.
    define: { 'import.meta.url': '__filename' },
  }),
  // The library leaves its dependencies to npm, so that a program shares one copy of each. The model providers' SDKs
  // are not among them: they install as 55 MB, and the code that runs is a chunk each.
  build({
    ...common,
    entryPoints: globSync('src/{index,results/index,agent/index,agent/adapters/{ai-sdk,openai-agents,langchain}}.ts'),
    outdir: 'dist/lib',
    outbase: 'src',
    splitting: true,
    external: Object.keys({ ...dependencies, ...peerDependencies }),
  }),
  build({
    ...common,
    entryPoints: globSync('src/**/*.worker.ts').map((file) => ({ in: file, out: basename(file, '.worker.ts') })),
    outdir: 'dist/workers',
    // Sucrase is bundled, as its package brings 16 others for a command line that Toolway doesn't use.
    external: Object.keys({ ...dependencies, ...peerDependencies }),
  }),
  build({
    ...common,
    platform: 'browser',
    target: 'es2024',
    entryPoints: ['dashboard/src/main.tsx'],
    outdir: 'dist/dashboard',
  }),
  buildEvalKit(common),
]);

writeFileSync('dist/cli/package.json', '{ "type": "commonjs" }\n');
for (const file of globSync('dashboard/*.{html,css,svg}')) copyFileSync(file, `dist/${file}`);

const KERNELS = 'src/search/encoder/kernels.wat';
const kernels = (await loadWabt()).parseWat(KERNELS, readFileSync(KERNELS, 'utf8'));
kernels.validate();
writeFileSync('dist/workers/kernels.wasm', kernels.toBinary({}).buffer);

writeNotices('dist/NOTICES.txt', builds);
