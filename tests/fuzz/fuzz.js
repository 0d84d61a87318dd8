/**
 * Feeds a parser damaged input, in a thread whose time and memory are capped. It needs a Node that runs TypeScript, such as
 * the native runtime's. As a script, `fuzz.js COUNT SEED [TARGET…]` also saves what it finds in `found/`, for the tests.
 */
import fs from 'node:fs';
import path from 'node:path';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { gunzipSync, gzipSync } from 'node:zlib';
import { uniformStream } from '../../core/nn/random.ts';
import { AnnealError } from '../../core/system/errors.ts';
import { listFolder, remove, sha256 } from '../../core/system/files.ts';
import { cleanUp, scratch } from '../support/scratch.js';
import { mutate } from './mutate.js';
import { TARGETS } from './targets.js';

/** For one input, of a megabyte at most. A parser that is linear needs a hundredth of the time. */
const CAPS = { ms: 10_000, heapMb: 256, buffersMb: 256 };
const foundIn = (target) => path.join(import.meta.dirname, 'found', target);

async function work({ target, count, seed, folder, planted }) {
  const { samples, parse } = planted
    ? { samples: () => ['a'], parse: new Function(planted) }
    : TARGETS[target];
  const sound = (await samples()).map((sample) => Buffer.from(sample));
  const known = listFolder(foundIn(target)).map((name) =>
    gunzipSync(fs.readFileSync(path.join(foundIn(target), name))),
  );
  const uniform = uniformStream([seed, 0]);
  for (let index = 0; index < sound.length + known.length + count; index++) {
    const input =
      sound[index] ??
      known[index - sound.length] ??
      mutate(sound[index % sound.length], uniform).subarray(0, 1e6);
    parentPort.postMessage(input);
    const own = fs.mkdtempSync(path.join(folder, 'input-'));
    const before = process.memoryUsage().arrayBuffers;
    try {
      await parse(input, own);
    } catch (error) {
      if (!(error instanceof AnnealError) || index < sound.length) throw error;
    }
    if (process.memoryUsage().arrayBuffers - before > CAPS.buffersMb * 1e6)
      throw new Error('It took too much memory.');
    remove(own);
  }
  await cleanUp();
}

/** Loading the parsers takes longer than most targets do, so a thread that has found no fault takes the next one. */
let idle;

function startThread() {
  const resourceLimits = { maxOldGenerationSizeMb: CAPS.heapMb, stackSizeMb: 1 };
  return new Worker(import.meta.filename, { workerData: 'fuzz', resourceLimits });
}

/** The first input that the target fails on, and how; null if there is none. `planted` is code to try in a parser's place. */
export async function fuzz(target, count, seed, { planted, ms = CAPS.ms } = {}) {
  const thread = idle ?? startThread();
  idle = undefined;
  thread.ref();
  let input, timer, listeners;
  const found = await new Promise((resolve) => {
    const fail = (error) =>
      resolve({
        input,
        fault: String(error.stack ?? error)
          .split('\n')
          .slice(0, 4)
          .join('\n')
          .slice(0, 600),
      });
    const message = (bytes) => {
      if (bytes === null) return resolve(null);
      input = Buffer.from(bytes);
      clearTimeout(timer);
      timer = setTimeout(fail, ms, 'It took too long.');
    };
    listeners = Object.entries({ message, error: fail, exit: () => fail('It ended its thread.') });
    for (const [event, listener] of listeners) thread.on(event, listener);
    thread.postMessage({ target, count, seed, folder: scratch(), planted });
  });
  clearTimeout(timer);
  if (found) await thread.terminate();
  else (idle = thread).unref();
  for (const [event, listener] of listeners) thread.off(event, listener);
  return found;
}

if (!isMainThread && workerData === 'fuzz')
  parentPort.on('message', (request) => work(request).then(() => parentPort.postMessage(null)));
else if (process.argv[1] === import.meta.filename) {
  const [count, seed, ...named] = process.argv.slice(2);
  for (const target of named.length > 0 ? named : Object.keys(TARGETS)) {
    const found = await fuzz(target, Number(count), Number(seed));
    console.log(`${target}: ${found?.fault ?? 'sound'}`);
    if (!found?.input) continue;
    fs.mkdirSync(foundIn(target), { recursive: true });
    fs.writeFileSync(
      path.join(foundIn(target), `${sha256([found.input]).slice(0, 8)}.gz`),
      gzipSync(found.input),
    );
  }
  await cleanUp();
}
