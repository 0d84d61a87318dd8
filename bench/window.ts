/** The window in Chromium, on the benchmarks' workspace. */
import { once } from 'node:events';
import { chromium, type Page } from '@playwright/test';
import { findChromium } from '../tests/support/programs.js';
import { startAnneal } from './harness.ts';

export async function withWindow<Result>(
  route: string,
  work: (page: Page) => Promise<Result>,
): Promise<Result> {
  const serving = startAnneal('serve');
  serving.catch(() => {});
  const [printed] = (await once(serving.child.stdout as NodeJS.ReadableStream, 'data')) as [string];
  const browser = await chromium.launch({
    executablePath: findChromium(),
    args: ['--disable-background-networking'],
  });
  try {
    const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
    await page.goto((JSON.parse(printed) as { url: string }).url);
    await page.evaluate(`location.hash = ${JSON.stringify(route)}`);
    return await work(page);
  } finally {
    await browser.close();
    serving.child.kill();
  }
}

/** Milliseconds from the first script until the second is true and has been painted. Both run in the page. */
export function timed(page: Page, action: string, isShown: string): Promise<number> {
  return page.evaluate(`(async () => {
    const began = performance.now();
    ${action};
    while (!(${isShown})) await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    return Math.round(performance.now() - began);
  })()`);
}
