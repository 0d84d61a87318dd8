#!/usr/bin/env node
import { existsSync } from 'node:fs';

const entry = new URL('../dist/node/cli.mjs', import.meta.url);
if (existsSync(entry)) {
  const { main } = await import(entry.href);
  process.exitCode = await main(process.argv.slice(2));
} else {
  console.error('error: Anneal is not built.\nRun `npm start`, or `npm ci && npm run build`, in its folder.');
  process.exitCode = 1;
}
