/** `anneal` and `anneal serve`. */
import type { Command } from 'commander';
import type { Call } from '../../core/api/api.ts';
import { findInstall } from '../../core/system/installed.ts';
import { showNotice } from '../desktop-notice.ts';
import { hasDisplay, openInBrowser, runDesktop } from '../desktop.ts';
import { parseWholeNumber, printResult, say, subcommand, type JsonOption } from '../terminal.ts';

async function serveForever(
  call: Call,
  options: JsonOption & { port: number },
  onReady?: (url: string) => void,
): Promise<never> {
  const { startServer } = await import('../serve/server.ts');
  const url = await startServer(call, options.port);
  const { port } = new URL(url);
  printResult(options, { url }, () => url);
  say(
    `Open that address in a browser. From another machine, first run: ssh -L ${port}:127.0.0.1:${port} THIS_MACHINE`,
  );
  say('Ctrl-C closes the workbench. Runs go on without it.');
  onReady?.(url);
  call('runs.prepare', {}).catch(() => {});
  return new Promise(() => {});
}

export async function openWorkbench(call: Call): Promise<void> {
  const obstacle = await runDesktop();
  if (obstacle === null) return;
  const notice = `The desktop window cannot open: ${obstacle}. Serving the same workbench to your browser instead.`;
  say(notice);
  await serveForever(call, { port: 0 }, (url) => {
    if (!hasDisplay()) return;
    openInBrowser(url);
    if (findInstall()?.isAppImage && !process.stderr.isTTY)
      void showNotice(notice, url).then((isClosed) => isClosed && process.exit());
  });
}

export function addServeCommand(program: Command, call: Call): void {
  subcommand(
    program,
    'serve',
    'Serve the window to a browser, on this machine only. The first line of output is its address.',
  )
    .option('--port <n>', 'The port on 127.0.0.1, up to 65535. With 0, any free one.', parseWholeNumber, 0)
    .action((options: JsonOption & { port: number }) => serveForever(call, options));
}
