/**
 * Runs a script over any pipe to bash. Its output comes between random markers, and its exit status behind the
 * second: without that, the connection was lost, whatever ssh itself reports.
 */
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { Readable, Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { cancellation, failure } from '../../system/errors.ts';
import { outputTail } from '../../system/processes.ts';
import { formatDuration } from '../../system/units.ts';
import { bashWord, type Pipe, type RunOptions, type RunResult } from './shell.ts';

const MAX_STDOUT_BYTES = 64 << 20;
const MAX_STDERR_BYTES = 1 << 16;
const NOISE_KEPT = 2000;
const NOTHING = Buffer.alloc(0);

/** How many bytes at the end of `data` could be the start of `marker`. */
function overhang(data: Buffer, marker: Buffer): number {
  for (let length = Math.min(data.length, marker.length - 1); length > 0; length--) {
    if (marker.compare(data, data.length - length, data.length, 0, length) === 0) return length;
  }
  return 0;
}

/** Cuts a script's own output out of a stream in which login files print before it, and perhaps after it. */
export function outputBetweenMarkers(markerText: string) {
  const marker = Buffer.from(markerText);
  let held: Buffer = NOTHING;

  /** Takes from `held` all that is surely before the next marker, and says whether that marker is there. */
  function advance(): [before: Buffer, found: boolean] {
    const at = held.indexOf(marker);
    const before = held.subarray(0, at < 0 ? held.length - overhang(held, marker) : at);
    held = held.subarray(before.length);
    return [before, at >= 0];
  }

  return {
    /** Whether the opening marker has come. */
    opened: false,
    /** What stands between the closing marker and the end of its line; null until that has come. */
    trailer: null as string | null,
    /** The end of what came before the opening marker. */
    noise: '',
    /** Takes the next bytes, and returns those of the script's that are now certain. */
    push(chunk: Buffer): Buffer {
      if (this.trailer !== null) return NOTHING;
      held = held.length ? Buffer.concat([held, chunk]) : chunk;
      if (!this.opened) {
        const [noise, found] = advance();
        this.noise = (this.noise + noise.toString()).slice(-NOISE_KEPT);
        if (!found) return NOTHING;
        this.opened = true;
        held = held.subarray(marker.length);
      }
      const [content, found] = advance();
      const end = found ? held.indexOf('\n') : -1;
      if (end >= 0) this.trailer = held.toString('utf8', marker.length, end);
      return content;
    },
  };
}

/** One line that ends in `exit`, so that bash has read all of it, and none of the input, before it starts. */
function commandLine(script: string, marker: string, { variables = {}, input }: RunOptions): string {
  const assignments = Object.entries(variables).map(([name, value]) => `${name}=${bashWord(value)}; `);
  const body = `(${assignments.join('')}eval ${bashWord(script)})`;
  // Without a terminal sshd signals nobody when a client goes, so the end of standard input stands in for that.
  const watched = `{ read -r _; kill -TERM 0; } <&0 >/dev/null 2>&1 & disown; ${body} </dev/null; set -- $?; kill $!`;
  return [
    `printf %s ${bashWord(marker)}`,
    `printf %s ${bashWord(marker)} >&2`,
    input === undefined ? watched : `${body}; set -- $?`,
    `echo ${bashWord(marker)} >&2`,
    `echo ${bashWord(marker)}$1`,
    'exit\n',
  ].join('; ');
}

async function exchange(name: string, pipe: Pipe, script: string, options: RunOptions, signal: AbortSignal) {
  const { input, output } = options;
  // The first byte is rare in text, so that the end of a log is not held back as the start of a marker.
  const marker = `\x1e${randomBytes(16).toString('hex')}`;
  const [out, err] = [outputBetweenMarkers(marker), outputBetweenMarkers(marker)];
  const collected: Buffer[] = [];
  let collectedBytes = 0;
  let stderr = Buffer.alloc(0);
  let fail: (error: unknown) => void;
  const failed = new Promise<never>((_, reject) => (fail = reject));

  /** A script need not read its input: the writing then stalls until the run is over. Only the source can fail it. */
  async function feed(given: NonNullable<typeof input>): Promise<void> {
    const over = once(signal, 'abort');
    for await (const chunk of typeof given === 'string' || given instanceof Uint8Array ? [given] : given) {
      if (!pipe.stdin.write(chunk))
        await Promise.race([new Promise((drained) => pipe.stdin.once('drain', drained)), over]);
      if (signal.aborted) return;
    }
    pipe.stdin.end();
  }

  async function readStdout(): Promise<void> {
    for await (const chunk of pipe.stdout.iterator({ destroyOnReturn: false })) {
      const wasOpen = out.opened;
      const content = out.push(chunk as Buffer);
      // Input waits for the marker, or a shell that missed the command line would run it.
      if (out.opened && !wasOpen && input !== undefined) feed(input).catch(fail);
      if (!output) {
        collected.push(content);
        if ((collectedBytes += content.length) > MAX_STDOUT_BYTES)
          throw failure('too-much-output', `A command on ${name} printed without end.`, 'Check it there.');
      } else if (content.length > 0 && !output.write(content)) await once(output, 'drain', { signal });
      if (out.trailer !== null) return;
    }
  }

  async function readStderr(): Promise<void> {
    for await (const chunk of pipe.stderr.iterator({ destroyOnReturn: false })) {
      stderr = Buffer.concat([stderr, err.push(chunk as Buffer)]).subarray(-MAX_STDERR_BYTES);
      if (err.trailer !== null) return;
    }
  }

  pipe.stdin.on('error', () => {}).write(commandLine(script, marker, options));
  await Promise.race([Promise.all([readStdout(), readStderr()]), failed]);
  if (out.trailer === null) {
    const words = outputTail(`${out.noise}\n${err.noise}`, 2);
    if (!out.opened && words) {
      const hint = 'Anneal needs bash there, and login files that neither exit nor read input.';
      throw failure('no-shell', `${name} did not start bash: ${words}`, hint);
    }
    throw failure(
      'connection-lost',
      `The connection to ${name} was cut off before its answer was complete.`,
      'Check the network and the server, and try again.',
    );
  }
  if (output) await finished(output.end(), { readable: false });
  const stdout = Buffer.concat(collected).toString();
  return { status: Number(out.trailer), stdout, stderr: stderr.toString() };
}

/** `open` is given a signal that is aborted when the run is over, however it ends. */
export async function runScript(
  name: string,
  open: (signal: AbortSignal) => Promise<Pipe>,
  script: string,
  options: RunOptions = {},
): Promise<RunResult> {
  const { signal, deadlineMs, input, output } = options;
  const streams = [input, output].filter((each) => each instanceof Readable || each instanceof Writable);
  const over = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const interrupted = new Promise<never>((_, reject) => {
    for (const stream of streams) stream.on('error', reject);
    signal?.addEventListener('abort', () => reject(cancellation()), { signal: over.signal });
    if (deadlineMs === undefined) return;
    const message = `${name} did not answer within ${formatDuration(deadlineMs / 1000)}.`;
    const hint = 'It may be overloaded, or a login file may be waiting for a network disk.';
    timer = setTimeout(() => reject(failure('timed-out', message, hint)), deadlineMs);
  });

  async function work(): Promise<RunResult> {
    if (signal?.aborted) throw cancellation();
    const pipe = await open(over.signal);
    if (over.signal.aborted) pipe.close();
    over.signal.throwIfAborted();
    over.signal.addEventListener('abort', () => pipe.close());
    return exchange(name, pipe, script, options, over.signal);
  }

  try {
    return await Promise.race([work(), interrupted]);
  } catch (error) {
    for (const stream of streams) stream.destroy();
    throw error;
  } finally {
    clearTimeout(timer);
    over.abort();
  }
}
