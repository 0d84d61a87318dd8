/** Opens the workbench in whichever host the Playwright project names, so that each journey is written once. */
import { createRequire } from 'node:module';
import fs from 'node:fs';
import path from 'node:path';
import { _electron, test as base, chromium, expect } from '@playwright/test';
import { ROOT, workspace } from '../support/anneal.js';
import { findChromium, findElectron } from '../support/programs.js';
import '../support/quick.js';
import { cleanUp, onCleanUp, scratchFile } from '../support/scratch.js';

const AXE = fs.readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8');
const SMALLEST = { width: 1100, height: 700 };
const LARGE = { width: 2200, height: 1300 };

/** A folder into which every screen that is checked is also drawn, for a person to look at. */
const SCREENSHOTS = process.env.ANNEAL_SCREENSHOTS;
let shots = 0;

async function drawScreen(page, colorScheme) {
  const name = `${path.basename(test.info().file, '.spec.js')}-${String(++shots).padStart(3, '0')}-${colorScheme}`;
  for (const size of [LARGE, SMALLEST]) {
    await page.setViewportSize(size);
    // Charts follow a new size a moment later.
    await page.waitForTimeout(250);
    await page.screenshot({ path: path.join(SCREENSHOTS, `${name}-${size.width}.png`) });
  }
}

/**
 * Runs in the page. It finds placeholders anywhere, and flags outside the elements that hold a command or the user's
 * own text. Folded text, tooltips and what screen readers say count too.
 */
function unwordedTexts() {
  const texts = [...document.body.querySelectorAll('*')].flatMap((element) => {
    const isVerbatim = element.closest('code, pre, textarea, input') !== null;
    const own = [...element.childNodes].filter(({ nodeType }) => nodeType === Node.TEXT_NODE);
    const attributes = ['title', 'aria-label'].map((name) => element.getAttribute(name) ?? '');
    return [...own.map(({ data }) => data), ...attributes].map((text) => ({ text, isVerbatim }));
  });
  const isUnworded = ({ text, isVerbatim }) =>
    /\{(setting|terminal|window):/.test(text) || (!isVerbatim && /(^|[\s(`])--[a-z]/.test(text));
  return texts.filter(isUnworded).map(({ text }) => text);
}

async function inBrowser(anneal) {
  const server = await anneal.serve();
  const args = [
    '--disable-background-networking',
    '--disable-component-update',
    '--disable-quic',
    '--disable-sync',
  ];
  const browser = await chromium.launch({ executablePath: findChromium(), args });
  const page = await (await browser.newContext({ viewport: SMALLEST })).newPage();
  await page.goto(server.url);
  return {
    page,
    endHost: () => (server.child.kill('SIGKILL'), server.ended),
    async close() {
      await browser.close();
      server.child.kill();
      await server.ended;
    },
    async saved(click) {
      const [download] = await Promise.all([page.waitForEvent('download'), click()]);
      return fs.readFileSync(await download.path(), 'utf8');
    },
  };
}

async function inElectron(anneal) {
  const app = await _electron.launch({
    executablePath: findElectron(),
    args: [ROOT],
    env: { ...anneal.env, ANNEAL_NODE: process.execPath },
  });
  return {
    page: await app.firstWindow(),
    close: () => app.close(),
    async saved(click) {
      const file = scratchFile('download', '');
      await app.evaluate(
        ({ session }, target) =>
          void session.defaultSession.once('will-download', (_, item) => item.setSavePath(target)),
        file,
      );
      await click();
      await expect.poll(() => fs.existsSync(file) && fs.statSync(file).size).toBeGreaterThan(0);
      return fs.readFileSync(file, 'utf8');
    },
  };
}

function withHelpers(host) {
  const { page } = host;
  // A chart may have the same name as a field.
  const field = (label) => page.getByLabel(label, { exact: true }).and(page.locator(':not(figure)'));
  return {
    ...host,
    field,
    button: (name) => page.getByRole('button', { name, exact: true }),
    link: (name) => page.getByRole('link', { name, exact: true }),
    number: async (label) => Number((await page.getByTestId(label).textContent()).replaceAll(',', '')),

    async fill(values) {
      for (const [label, value] of Object.entries(values)) await field(label).fill(String(value));
    },

    /** A drop from the file manager, as the browser itself delivers one. */
    async drop(...files) {
      await page.getByRole('heading', { level: 1 }).waitFor();
      const devtools = await page.context().newCDPSession(page);
      for (const type of ['dragEnter', 'dragOver', 'drop']) {
        await devtools.send('Input.dispatchDragEvent', {
          type,
          x: 500,
          y: 300,
          data: { items: [], files, dragOperationsMask: 1 },
        });
      }
    },

    /** No text names a flag or holds a placeholder, axe finds nothing in either theme, and nothing overflows sideways. */
    async checkScreen() {
      expect(await page.evaluate(unwordedTexts)).toEqual([]);
      await page.mouse.move(0, 0);
      await page.evaluate(AXE);
      for (const colorScheme of ['dark', 'light']) {
        await page.emulateMedia({ colorScheme });
        if (SCREENSHOTS) await drawScreen(page, colorScheme);
        const { violations } = await page.evaluate(() => window.axe.run());
        expect(
          violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${colorScheme}, ${id}: ${html}`)),
        ).toEqual([]);
      }
      expect(await page.locator('main').evaluate((main) => main.scrollWidth - main.clientWidth)).toBe(0);
    },
  };
}

export const test = base.extend({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  anneal: async ({}, use, { project }) => {
    base.skip(project.name === 'electron' && !findElectron(), "Electron's binary is not installed.");
    await use(workspace());
    await cleanUp();
  },

  open: async ({ anneal }, use, { project }) => {
    const errors = [];
    await use(async () => {
      const host = await (project.name === 'electron' ? inElectron : inBrowser)(anneal);
      let closed;
      const close = () => (closed ??= host.close());
      onCleanUp(close);
      host.page.setDefaultTimeout(60_000);
      host.page.on('pageerror', (error) => errors.push(error.message));
      // The browser asks for the icon again at each new route, and complains once the host is gone.
      const isFault = (message) => message.type() === 'error' && !/icon.*\.svg$/.test(message.location().url);
      host.page.on('console', (message) => isFault(message) && errors.push(message.text()));
      return withHelpers({ ...host, close });
    });
    expect(errors).toEqual([]);
  },
});

export { expect };
