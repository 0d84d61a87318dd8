/** Asks conda-forge's llama.cpp about a GGUF file. `ANNEAL_LLAMA_CPP` names a folder with another build's programs. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { openTensorFile } from '../../core/formats/tensors/any-format.ts';
import { run, scratch } from '../harness.ts';
import { pythonWith } from '../peers.ts';

const program = async (name: string) =>
  path.join(
    process.env.ANNEAL_LLAMA_CPP ?? path.dirname(await pythonWith('llama', 'llama.cpp=*=cpu*')),
    name,
  );

export interface LlamaCpp {
  /** With the begin token, if the file asks for one. */
  tokenize(text: string): Promise<number[]>;
  /** It stops after an end token. */
  greedy(
    prompt: number[],
    count: number,
  ): Promise<{ tokens: number[]; logProbabilities: number[]; text: string }>;
  renderChat(messages: object[]): Promise<string>;
}

/** Its server runs on the loopback address for as long as `use` takes. */
export async function withLlamaCpp<Result>(
  file: string,
  use: (llama: LlamaCpp) => Promise<Result>,
): Promise<Result> {
  const port = await freePort();
  // By default it keeps keys and values in fp16.
  const exact = ['--cache-type-k', 'f32', '--cache-type-v', 'f32', '--flash-attn', 'off'];
  const flags = [
    '--model',
    file,
    '--host',
    '127.0.0.1',
    '--port',
    String(port),
    '--ctx-size',
    '256',
    '--parallel',
    '1',
    '--threads',
    '1',
    '--offline',
    ...exact,
  ];
  const server = spawn(await program('llama-server'), flags, { stdio: ['ignore', 'ignore', 'pipe'] });
  const closed = once(server, 'close');
  let log = '';
  server.stderr.on('data', (chunk: Buffer) => (log = (log + chunk.toString()).slice(-2000)));
  const address = `http://127.0.0.1:${port}`;
  async function post<Answer>(route: string, request: object): Promise<Answer> {
    const response = await fetch(`${address}/${route}`, { method: 'POST', body: JSON.stringify(request) });
    if (!response.ok) throw new Error(`llama.cpp refused ${route} on ${file}: ${await response.text()}`);
    return (await response.json()) as Answer;
  }
  try {
    while (!(await fetch(`${address}/health`).catch(() => null))?.ok) {
      if (server.exitCode !== null || server.signalCode)
        throw new Error(`llama.cpp did not load ${file}:\n${log}`);
      await sleep(50);
    }
    return await use({
      tokenize: async (content) =>
        (await post<{ tokens: number[] }>('tokenize', { content, add_special: true })).tokens,
      renderChat: async (messages) => (await post<{ prompt: string }>('apply-template', { messages })).prompt,
      async greedy(prompt, count) {
        type Answer = { tokens: number[]; content: string; completion_probabilities?: { logprob: number }[] };
        const request = {
          prompt,
          n_predict: count,
          temperature: 0,
          n_probs: 1,
          return_tokens: true,
          cache_prompt: false,
        };
        const {
          tokens,
          content,
          completion_probabilities: each = [],
        } = await post<Answer>('completion', request);
        return { tokens, text: content, logProbabilities: each.map(({ logprob }) => logprob) };
      },
    });
  } finally {
    server.kill('SIGKILL');
    await closed;
  }
}

async function freePort(): Promise<number> {
  const probe = net.createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as net.AddressInfo;
  await once(probe.close(), 'close');
  return port;
}

/**
 * With the head in Q8_0, as Anneal writes it: left to itself, llama.cpp takes Q6_K where the width allows that. Null for a
 * width that is no multiple of 32, which it refuses to quantise.
 */
export async function quantisedByLlamaCpp(file: string, type: string): Promise<string | null> {
  const [embedding] = openTensorFile(file).tensors;
  if (type !== 'f16' && embedding.shape[1] % 32 !== 0) return null;
  const out = path.join(fs.mkdtempSync(path.join(scratch, 'quantised-')), 'model.gguf');
  const head = type === 'q4_0' ? ['--output-tensor-type', 'q8_0'] : [];
  await run(await program('llama-quantize'), [...head, file, out, type, '1'], { maxBuffer: 1 << 26 });
  return out;
}
