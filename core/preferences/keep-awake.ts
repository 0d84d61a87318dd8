/** Keeps the machine from going to sleep while a job runs on it. The supervisor does so, as jobs outlive the window. */
import { spawn, type ChildProcess } from 'node:child_process';
import { windowsProgram } from '../system/processes.ts';
import { readPreferences } from './store.ts';

// 0x80000001 is ES_CONTINUOUS with ES_SYSTEM_REQUIRED.
const POWERSHELL = [
  `$power = Add-Type -PassThru -Name Power -MemberDefinition '[DllImport("kernel32")] public static extern uint SetThreadExecutionState(uint state);'`,
  '$power::SetThreadExecutionState(2147483649)',
  '[Console]::In.ReadToEnd()',
].join('; ');

/** Each holds the machine awake until its input ends, which it does with this process, however that ends. */
const INHIBITORS: Partial<Record<NodeJS.Platform, string[]>> = {
  linux: ['systemd-inhibit', '--what=idle:sleep', '--who=Anneal', '--why=A job is running', 'cat'],
  darwin: ['caffeinate', '-i', 'cat'],
  win32: [
    windowsProgram('WindowsPowerShell/v1.0/powershell.exe'),
    '-NoProfile',
    '-EncodedCommand',
    Buffer.from(POWERSHELL, 'utf16le').toString('base64'),
  ],
};

let inhibitor: ChildProcess | undefined;

export function keepAwake(isBusy: boolean): void {
  const [program, ...args] = INHIBITORS[process.platform] ?? [];
  if (program && isBusy && readPreferences().keepAwake) {
    // Where the program is missing or is refused, as on most servers, nothing sleeps anyway.
    inhibitor ??= spawn(program, args, { stdio: ['pipe', 'ignore', 'ignore'], windowsHide: true }).on(
      'error',
      () => {},
    );
  } else {
    inhibitor?.stdin?.destroy();
    inhibitor = undefined;
  }
}
