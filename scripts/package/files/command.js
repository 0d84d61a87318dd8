/** The `anneal` command of an installed app. */
import { runInAppCopy } from './app-root.js';

await runInAppCopy('bin/anneal.js', (message) => console.error(`warning: ${message}`));
