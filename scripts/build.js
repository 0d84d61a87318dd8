/** Builds `dist/`: the Node programs, the worker that jobs pin, the GPU benchmarks, the binding's sources, koffi, fonts, and the Electron app. */
import fs from 'node:fs';
import path from 'node:path';
import { build } from 'rolldown';
import sharp from 'sharp';
import { binOf, CAPTURED, npm, root, run } from './steps.js';

const BINDING_PACKAGE = '@tensorflow/tfjs-node-gpu';
const dist = path.join(root, 'dist');
const modules = path.join(root, 'node_modules');

/** @type {import('rolldown').InputOptions} */
const FOR_NODE = {
  cwd: root,
  platform: 'node',
  // Native packages, optional accelerators of `ws` and `ssh2`, and a fallback of TensorFlow.js for Node versions without fetch.
  external: [
    'sharp',
    '@duckdb/node-api',
    'bufferutil',
    'utf-8-validate',
    'cpu-features',
    /sshcrypto\.node$/,
    'node-fetch',
  ],
  resolve: { alias: { 'buffer-crc32': path.join(root, 'scripts', 'native-crc32.cjs') } },
};
/** Every command reads its bundle at its start, a fifth of which would be comments. */
const comments = { legal: true, jsdoc: false, annotation: false };
/** ASCII is decoded several times as fast. Names and lines stay, for the sake of stack traces. */
const minify = { compress: false, mangle: false, codegen: { removeWhitespace: false, asciiOnly: true } };

/**
 * Writes `NAME.mjs` for each program, which hands its chunks to `core/processes/load.ts`. They are CommonJS, because
 * Node 20 can keep no bytecode of an ES module.
 * @param {string} name
 * @param {Record<string, string>} programs
 */
async function bundle(name, programs) {
  const dir = path.join(dist, name);
  /** @type {import('rolldown').OutputOptions} */
  const common = { dir, format: 'cjs', strict: true, dynamicImportInCjs: false, comments, minify };
  await build({
    ...FOR_NODE,
    input: 'core/processes/load.ts',
    output: { ...common, entryFileNames: 'load.cjs' },
  });
  const chunkFileNames = '[name]-[hash].cjs';
  const { output } = await build({
    ...FOR_NODE,
    input: programs,
    output: { ...common, entryFileNames: chunkFileNames, chunkFileNames },
  });
  for (const chunk of output) {
    if (chunk.type !== 'chunk' || !chunk.isEntry) continue;
    const lines = [
      `import { createRequire } from 'node:module';`,
      `const require = createRequire(import.meta.url);`,
      `export const { ${chunk.exports.join(', ')} } = require('./load.cjs').load(require.resolve('./${chunk.fileName}'));`,
    ];
    fs.writeFileSync(path.join(dir, `${chunk.name}.mjs`), lines.join('\n') + '\n');
  }
}

/** @param {string} name a bundle with the portable engine */
function copyWasm(name) {
  for (const file of ['tfjs-backend-wasm.wasm', 'tfjs-backend-wasm-simd.wasm'])
    fs.copyFileSync(
      path.join(modules, '@tensorflow/tfjs-backend-wasm/dist', file),
      path.join(dist, name, file),
    );
}

const manifest = JSON.parse(fs.readFileSync(path.join(root, 'package.json'), 'utf8'));

/**
 * A package's folder, also where npm has left it out: one for another platform, or one whose install script has failed.
 * @param {string} name
 * @param {string} version
 */
function packageFolder(name, version) {
  const cwd = path.join(modules, '.cache', `${name}@${version}`);
  const [installed, unpacked] = [path.join(modules, name), path.join(cwd, 'package')];
  if (fs.existsSync(installed)) return installed;
  if (fs.existsSync(unpacked)) return unpacked;
  fs.mkdirSync(cwd, { recursive: true });
  const flags = ['--silent', '--no-dry-run', '--pack-destination', cwd];
  run('tar', ['-xzf', npm(['pack', `${name}@${version}`, ...flags], { ...CAPTURED, cwd }).trim()], { cwd });
  return unpacked;
}

/** The runtime's installer compiles these. */
function copyBindingSources() {
  const folder = packageFolder(BINDING_PACKAGE, manifest.optionalDependencies[BINDING_PACKAGE]);
  fs.cpSync(path.join(folder, 'binding'), path.join(dist, 'binding'), { recursive: true });
}

/** koffi goes to servers, so it needs its addons for Linux whatever this machine is. It looks for them in `build/`. */
function copyKoffi() {
  const target = path.join(dist, 'koffi');
  for (const file of ['LICENSE.txt', 'index.cjs', 'src/koffi/index.cjs', 'src/koffi/src/static.cjs'])
    fs.cpSync(path.join(modules, 'koffi', file), path.join(target, file));
  for (const platform of new Set(['linux-x64', 'linux-arm64', `${process.platform}-${process.arch}`])) {
    const folder = packageFolder(`@koromix/koffi-${platform}`, manifest.devDependencies.koffi);
    const addon = path.join(platform.replace('-', '_'), 'koffi.node');
    fs.cpSync(path.join(folder, addon), path.join(target, 'build', 'koffi', addon));
  }
}

/** The fonts that a PDF embeds, and a table that pdfkit's reader of fonts looks for beside its own file. */
function copyFonts() {
  fs.cpSync(path.join(modules, 'unicode-properties/data.trie'), path.join(dist, 'node', 'data.trie'));
  for (const file of ['LICENSE', 'ttf/DejaVuSansCondensed.ttf', 'ttf/DejaVuSansCondensed-Bold.ttf'])
    fs.cpSync(path.join(modules, 'dejavu-fonts-ttf', file), path.join(dist, 'fonts', path.basename(file)));
}

fs.rmSync(dist, { recursive: true, force: true });
// Those that start most often share no chunk, so that each holds only what it uses.
await bundle('node', { cli: 'cli/main.ts' });
await bundle('node', { sidecar: 'core/processes/sidecar.ts' });
await bundle('node', { supervisor: 'core/processes/supervisor.ts' });
await bundle('node', {
  export: 'core/processes/export.ts',
  ingest: 'core/processes/ingest.ts',
  'ingest-thread': 'core/processes/ingest-thread.ts',
  'portable-lane': 'core/processes/portable-lane.ts',
  queries: 'core/processes/queries.ts',
  weights: 'core/processes/weights.ts',
});
await bundle('worker', {
  worker: 'core/processes/worker.ts',
  'checkpoint-writer': 'core/processes/checkpoint-writer.ts',
  'tokenizer-thread': 'core/processes/tokenizer-thread.ts',
  'portable-lane': 'core/processes/portable-lane.ts',
});
// It also runs in Electron's process, and is too small to gain by the bytecode cache.
await build({
  ...FOR_NODE,
  input: 'core/processes/installed.ts',
  output: { file: path.join(dist, 'node', 'installed.mjs'), comments },
});
// A GPU's machine may have no packages, and a Node that runs no TypeScript.
await build({
  ...FOR_NODE,
  input: { gpu: 'bench/gpu/main.ts', webgpu: 'bench/webgpu/main.ts' },
  output: {
    dir: path.join(dist, 'bench'),
    entryFileNames: '[name].mjs',
    chunkFileNames: '[name]-[hash].mjs',
    comments,
  },
});
['node', 'worker'].forEach(copyWasm);
copyBindingSources();
copyKoffi();
copyFonts();
// The systems take no SVG for a window's icon.
await sharp(path.join(root, 'resources', 'icon.svg'), { density: 1200 })
  .resize(512)
  .toFile(path.join(dist, 'icon.png'));
run(process.execPath, [binOf('electron-vite'), 'build', '--logLevel', 'warn']);
