/** Anneal's GGUF files against llama.cpp: of models that it trains here, of seeded ones, and of any that are named. */
import fs from 'node:fs';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { exampleText } from '../../core/data/example-text.ts';
import { renderChat } from '../../core/data/tokenizers/chat.ts';
import type { EngineChoice } from '../../core/engines/interface/choice.ts';
import { engineProcess } from '../../core/engines/registry.ts';
import { runtimeName } from '../../core/engines/runtime/runtime.ts';
import { loadForInference, type LoadedEngine } from '../../core/infer/loaded-model.ts';
import { openCheckpoint } from '../../core/models/checkpoint.ts';
import { remove } from '../../core/system/files.ts';
import type { Summary } from '../../core/train/worker/summary.ts';
import { anneal, scratch } from '../harness.ts';
import { CASES, idsOf, ourGreedy, PROMPT, tensorsHash, TEXT, writeCase } from './gguf-cases.ts';
import { quantisedByLlamaCpp, withLlamaCpp } from './llama-cpp.ts';

const TOKENS = 24;
const CHAT = [{ role: 'user', content: 'Is it hot?' }];
const CHOICE: EngineChoice = { name: 'native', runtime: runtimeName('cpu'), gpu: null };

async function exported(folder: string, type: string): Promise<string> {
  const out = path.join(scratch, `${type}.gguf`);
  return (await anneal<{ file: string }>('export', folder, '--out', out, '--type', type)).file;
}

async function compare(engine: LoadedEngine, model: string, folder: string) {
  const checkpoint = openCheckpoint(folder);
  const { tokenizer } = checkpoint;
  const known = (text: string) =>
    text.replace(/./gsu, (character) => (tokenizer.unknownIn(character).length > 0 ? '' : character));
  const text =
    known(TEXT + exampleText(20_000)) + tokenizer.added.map(({ content }) => `${content}a`).join(' ');
  const prompt = idsOf(tokenizer, known(PROMPT));
  const ours = await ourGreedy(engine, checkpoint, prompt, TOKENS);
  const exact = await exported(folder, 'f32');
  const theirs = await withLlamaCpp(exact, async (llama) => ({
    ...(await llama.greedy(prompt, TOKENS)),
    ids: await llama.tokenize(text),
    chat: tokenizer.roles.chatTemplate && (await llama.renderChat(CHAT)),
  }));

  const checks = {
    'same ids': isDeepStrictEqual(theirs.ids, idsOf(tokenizer, text)),
    'same chat':
      theirs.chat === (tokenizer.roles.chatTemplate && renderChat(tokenizer, CHAT, { forReply: true })),
    'same greedy tokens': isDeepStrictEqual(theirs.tokens, ours.tokens),
    'same quantised bits': true,
  };
  for (const type of ['f16', 'q8_0', 'q4_0']) {
    const [file, reference] = [await exported(folder, type), await quantisedByLlamaCpp(exact, type)];
    await withLlamaCpp(file, (llama) => llama.greedy(prompt, 1));
    if (!reference) continue;
    checks['same quantised bits'] &&= tensorsHash(file) === tensorsHash(reference);
    remove(reference);
  }
  const gap = Math.abs(theirs.logProbabilities[0] - ours.logProbabilities[0]);
  return {
    model,
    ...checks,
    'first log-probability': gap.toExponential(1),
    agrees: Object.values(checks).every(Boolean),
  };
}

export async function verifyGguf(folders: string[]): Promise<boolean> {
  Object.assign(process.env, engineProcess(CHOICE, { lanes: 2, threads: 1 }).environment);
  const engine = await loadForInference(CHOICE);
  const data = path.join(scratch, 'gguf-text.txt');
  fs.writeFileSync(data, exampleText(50_000));
  const brief = [
    '--data',
    data,
    '--steps',
    60,
    '--warmup',
    10,
    '--optimizer',
    'muon',
    '--lr',
    6e-3,
    '--device',
    'cpu',
  ];
  const size = ['--n-layer', 2, '--n-head', 4, '--n-embd', 64, '--block-size', 64, '--batch-size', 12];

  const rows = [];
  for (const architecture of ['gpt2', 'llama', 'qwen3'])
    for (const tokenizer of ['char', 'bpe']) {
      const { checkpoint } = await anneal<Summary>(
        'train',
        ...brief,
        ...size,
        '--arch',
        architecture,
        '--tokenizer',
        tokenizer,
      );
      rows.push(await compare(engine, `trained: ${architecture}, ${tokenizer}`, checkpoint));
    }
  for (const [name, each] of Object.entries(CASES))
    rows.push(await compare(engine, name, writeCase(fs.mkdtempSync(path.join(scratch, 'model-')), each)));
  for (const given of folders)
    rows.push(await compare(engine, given, path.resolve(process.env.INIT_CWD ?? '', given)));
  console.log(
    `llama.cpp on the exports: ${TOKENS} greedy tokens from f32, and the other types against its own quantiser.`,
  );
  console.table(rows);
  return rows.every(({ agrees }) => agrees);
}
