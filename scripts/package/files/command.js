/** The `anneal` command of an installed app. */
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { enterAppCopy } from './app-root.js';

const root = await enterAppCopy((message) => console.error(`warning: ${message}`));
await import(pathToFileURL(path.join(root, 'bin', 'anneal.js')).href);
