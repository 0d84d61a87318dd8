/** Opens the workbench in whichever host the Playwright project names, so that each journey is written once. */
import { createRequire } from 'node:module';
import fs from 'node:fs';
import path from 'node:path';
import { _electron, test as base, chromium, expect } from '@playwright/test';
import { ROOT, workspace } from '../support/anneal.js';
import { installedCommand } from '../support/installed-app.js';
import { findChromium, findElectron } from '../support/programs.js';
import '../support/quick.js';
import { cleanUp, onCleanUp, scratchFile } from '../support/scratch.js';

const AXE = fs.readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8');
/** The executable of an installed app, which the journeys then drive in the checkout's place. */
const INSTALLED = process.env.ANNEAL_INSTALLED_APP;
const SMALLEST = { width: 900, height: 700 };
/** From here up the sidebar shows its names, which leaves a screen as little room as at the smallest size. */
const WITH_SIDEBAR = { width: 1000, height: 700 };
const LARGE = { width: 2200, height: 1300 };

const DISABLED_FEATURES = [
  // Pages behind the address bar, which take longer to load in each new window than the workbench does.
  'WebUIOmniboxPopup,WebUIOmniboxAimPopup',
  // This list takes the place of Playwright's own, so it repeats what keeps the browser offline and its input prompt.
  'AimEnabled,HttpsUpgrades,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PreconnectToSearch',
  'PaintHolding',
];
const BROWSER_ARGUMENTS = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-quic',
  '--disable-sync',
  // Without a GPU, Chromium would emulate one, which is slower than drawing on the CPU.
  '--disable-gpu',
  '--disable-software-rasterizer',
  `--disable-features=${DISABLED_FEATURES.join()}`,
];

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

/** Runs in the page. It finds what does not fit: a screen or a panel that is too wide, and a text cut to a few letters. */
function layoutFaults() {
  const tooWide = [...document.querySelectorAll('main, .panel')].filter(
    ({ clientWidth, scrollWidth }) => scrollWidth > clientWidth,
  );
  const isSqueezed = ({ clientWidth, scrollWidth }) => clientWidth < Math.min(scrollWidth, 56);
  const squeezed = [...document.querySelectorAll('.truncate, h1')].filter(isSqueezed);
  return [
    ...tooWide.map(
      ({ textContent, clientWidth, scrollWidth }) =>
        `${scrollWidth - clientWidth} px too wide: “${textContent.trim().slice(0, 40)}”`,
    ),
    ...squeezed.map(({ textContent, clientWidth }) => `${clientWidth} px for “${textContent.trim()}”`),
  ].map((fault) => `at ${innerWidth} px: ${fault}`);
}

/** Runs in the page. Describing what passed would take longer than the checks, so only violations are returned. */
async function axeViolations(options) {
  const { violations } = await window.axe.run({ ...options, resultTypes: ['violations'], selectors: false });
  return violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
}

/** The themes differ in colours alone, so the other rules run in one of them. */
const AXE_OPTIONS = { dark: { runOnly: ['color-contrast', 'link-in-text-block'] }, light: {} };

async function inBrowser(anneal, launched) {
  // A progress bar's animation would be drawn sixty times a second, on the cores that the awaited job needs.
  const opening = launched().then((browser) =>
    browser.newContext({ viewport: SMALLEST, reducedMotion: 'reduce' }).then((context) => context.newPage()),
  );
  const [server, page] = await Promise.all([anneal.serve(), opening]);
  await page.goto(server.url);
  return {
    page,
    endHost: () => (server.child.kill('SIGKILL'), server.ended),
    async close() {
      await page.context().close();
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
  // With no TERM an installed app takes its login shell's variables, which would replace the journey's.
  const env = { ...anneal.env, TERM: 'xterm' };
  const app = await _electron.launch(
    INSTALLED
      ? // Playwright would turn the sandbox off, and it is the installer's work to make it start.
        { executablePath: INSTALLED, env, chromiumSandbox: true }
      : {
          executablePath: findElectron(),
          args: [ROOT],
          env: { ...env, ANNEAL_NODE: process.execPath },
        },
  );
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

  /** Begins a drag from the file manager, as the browser itself delivers one. What it returns sends the next event. */
  async function drag(...files) {
    await page.getByRole('heading', { level: 1 }).waitFor();
    const devtools = await page.context().newCDPSession(page);
    const data = { items: [], files, dragOperationsMask: 1 };
    const send = (type, x = 500) => devtools.send('Input.dispatchDragEvent', { type, x, y: 300, data });
    await send('dragEnter');
    return send;
  }

  return {
    ...host,
    field,
    button: (name) => page.getByRole('button', { name, exact: true }),
    link: (name) => page.getByRole('link', { name, exact: true }),
    number: async (label) => Number((await page.getByTestId(label).textContent()).replaceAll(',', '')),

    async fill(values) {
      for (const [label, value] of Object.entries(values)) await field(label).fill(String(value));
    },

    drag,
    async drop(...files) {
      const send = await drag(...files);
      await send('dragOver');
      await send('drop');
    },

    /** A browser without a desktop shows no notification, and never loses the focus. They go to `window.shown`. */
    async lookElsewhere() {
      await page.evaluate(() => {
        window.shown = [];
        document.hasFocus = () => false;
        window.Notification = class {
          static permission = 'granted';
          constructor(title, { body }) {
            window.shown.push(Object.assign(this, { title, body }));
          }
        };
      });
    },

    /** No text names a flag or holds a placeholder, all fits the narrowest window, and axe finds nothing in either theme. */
    async checkScreen() {
      expect(await page.evaluate(unwordedTexts)).toEqual([]);
      await page.mouse.move(0, 0);
      for (const size of [WITH_SIDEBAR, SMALLEST]) {
        await page.setViewportSize(size);
        await expect.poll(() => page.evaluate(layoutFaults), { timeout: 5000 }).toEqual([]);
      }
      if (await page.evaluate(() => !window.axe)) await page.evaluate(AXE);
      for (const [colorScheme, options] of Object.entries(AXE_OPTIONS)) {
        await page.emulateMedia({ colorScheme });
        if (SCREENSHOTS) await drawScreen(page, colorScheme);
        expect(await page.evaluate(axeViolations, options), colorScheme).toEqual([]);
      }
    },
  };
}

export const test = base.extend({
  /** One browser serves all of a worker's journeys. Each page has a context of its own, so they share no state. */
  launched: [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
    async ({}, use) => {
      let launching;
      await use(
        () => (launching ??= chromium.launch({ executablePath: findChromium(), args: BROWSER_ARGUMENTS })),
      );
      await (await launching)?.close();
    },
    { scope: 'worker' },
  ],

  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  anneal: async ({}, use, { project }) => {
    const isElectron = project.name === 'electron';
    base.skip(isElectron && !INSTALLED && !findElectron(), "Electron's binary is not installed.");
    await use(workspace({}, INSTALLED ? installedCommand(INSTALLED) : undefined));
    await cleanUp();
  },

  open: async ({ anneal, launched }, use, { project }) => {
    const errors = [];
    await use(async () => {
      const host = await (project.name === 'electron' ? inElectron : inBrowser)(anneal, launched);
      let closed;
      const close = () => (closed ??= host.close());
      onCleanUp(close);
      host.page.setDefaultTimeout(60_000);
      host.page.on('pageerror', (error) => errors.push(error.message));
      // The browser asks for the icon again at each new route, and complains once the host is gone.
      // It also complains when Reconnect finds the host gone, or its token old.
      const isFault = (message) =>
        message.type() === 'error' &&
        !/icon.*\.svg$|favicon\.ico$|[/=][\da-f]{48}\/?(#.*)?$/.test(message.location().url);
      host.page.on('console', (message) => isFault(message) && errors.push(message.text()));
      return withHelpers({ ...host, close });
    });
    expect(errors).toEqual([]);
  },
});

export { expect };
