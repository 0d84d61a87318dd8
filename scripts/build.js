/** Builds `dist/`: the Node programs, the worker that jobs pin, the binding's sources, and the Electron app. */
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { build } from 'rolldown';
import sharp from 'sharp';
import { binOf, CAPTURED, npm, root, run } from './steps.js';

const BINDING_PACKAGE = '@tensorflow/tfjs-node-gpu';
const dist = path.join(root, 'dist');
const modules = path.join(root, 'node_modules');

/**
 * @param {string} name
 * @param {Record<string, string>} input
 */
async function bundle(name, input) {
  const dir = path.join(dist, name);
  await build({
    cwd: root,
    input,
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
    // The WASM backend looks for its binary beside its own file.
    transform: { define: { __dirname: 'import.meta.dirname' } },
    output: { dir, format: 'esm', entryFileNames: '[name].mjs', chunkFileNames: '[name]-[hash].mjs' },
  });
  for (const file of ['tfjs-backend-wasm.wasm', 'tfjs-backend-wasm-simd.wasm']) {
    fs.copyFileSync(path.join(modules, '@tensorflow/tfjs-backend-wasm/dist', file), path.join(dir, file));
  }
}

/** The runtime's installer compiles these. */
function copyBindingSources() {
  const target = path.join(dist, 'binding');
  const installed = path.join(modules, BINDING_PACKAGE, 'binding');
  if (fs.existsSync(installed)) return fs.cpSync(installed, target, { recursive: true });
  // npm 10 runs the package's install script, and drops the package when that fails. Its tarball has the sources.
  const version = JSON.parse(fs.readFileSync(path.join(root, 'package.json'), 'utf8')).optionalDependencies[
    BINDING_PACKAGE
  ];
  const cwd = fs.mkdtempSync(path.join(os.tmpdir(), 'anneal-binding-'));
  npm(['pack', `${BINDING_PACKAGE}@${version}`, '--silent', '--no-dry-run', '--pack-destination', cwd], {
    ...CAPTURED,
    cwd,
  });
  run('tar', ['-xzf', fs.readdirSync(cwd)[0]], { cwd });
  fs.cpSync(path.join(cwd, 'package', 'binding'), target, { recursive: true });
  fs.rmSync(cwd, { recursive: true });
}

fs.rmSync(dist, { recursive: true, force: true });
await bundle('node', {
  cli: 'cli/main.ts',
  ingest: 'core/processes/ingest.ts',
  'ingest-thread': 'core/processes/ingest-thread.ts',
  'portable-lane': 'core/processes/portable-lane.ts',
  queries: 'core/processes/queries.ts',
  sidecar: 'core/processes/sidecar.ts',
  supervisor: 'core/processes/supervisor.ts',
  weights: 'core/processes/weights.ts',
});
await bundle('worker', {
  worker: 'core/processes/worker.ts',
  'portable-lane': 'core/processes/portable-lane.ts',
});
copyBindingSources();
// The systems take no SVG for a window's icon.
await sharp(path.join(root, 'resources', 'icon.svg'), { density: 1200 })
  .resize(512)
  .toFile(path.join(dist, 'icon.png'));
run(process.execPath, [binOf('electron-vite'), 'build', '--logLevel', 'warn']);
