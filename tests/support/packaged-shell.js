/** `packaged-shell.js APP`: starts a packaged app's entry under the strict stand-in for Electron, uses it, and prints what it saw. */
import fs from 'node:fs';
import { register } from 'node:module';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { parse, stringify } from 'devalue';
import { becomeReady, electron, seen } from './strict-electron.js';

const asModule = (source) => `data:text/javascript,${encodeURIComponent(source)}`;
const standIn = asModule(
  `import { electron } from '${import.meta.resolve('./strict-electron.js')}';
  export const { ${Object.keys(electron).join()} } = electron;`,
);
register(
  asModule(`export const resolve = (name, context, next) =>
    name === 'electron' ? { url: ${JSON.stringify(standIn)}, shortCircuit: true } : next(name, context);`),
);

// As under Electron, the process's own executable is of no use for children.
process.versions.electron = 'stand-in';
process.execPath = '/not/node';
electron.app.isPackaged = true;
const [app] = process.argv.slice(2);
const { main } = JSON.parse(fs.readFileSync(path.join(app, 'package.json'), 'utf8'));
await import(pathToFileURL(path.join(app, main)).href);
await becomeReady();

const [{ page, options }] = seen.windows;
let calls = 0;
const call = (name, input) =>
  new Promise((resolve) => {
    const id = ++calls;
    page.anneal.onMessage((message) => {
      const reply = parse(message);
      if (reply.id === id && !('event' in reply)) resolve(reply);
    });
    page.anneal.send(stringify({ id, name, input }));
  });

const settings = { steps: 5, nEmbd: 16, blockSize: 16, warmup: 0 };
const started = await call('runs.start', { data: [path.resolve('text.txt')], settings });
const ended = await call('jobs.log', { id: started.result?.id, follow: true });
const shown = new Promise(
  (resolve) => (seen.onMessageBox = (box) => (resolve(box), box.buttons.indexOf('Copy'))),
);
seen.menu.items.find(({ label }) => label?.startsWith('Put the anneal command')).click();
const { message } = await shown;
await new Promise(setImmediate);
console.log(
  JSON.stringify({ preload: options.webPreferences.preload, started, ended, message, copied: seen.copied }),
);
electron.app.quit();
process.exit();
