/** Anneal's tokenizers against Python's, on every combination of steps, and on the chats of any models that are named. */
import fs from 'node:fs';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { exampleText } from '../../core/data/example-text.ts';
import { encodeStream } from '../../core/data/tokenizers/streaming.ts';
import { promptFor } from '../../core/infer/prompt.ts';
import type { Sample } from '../../core/infer/sample.ts';
import { descriptionFiles, openCheckpoint } from '../../core/models/checkpoint.ts';
import { appPath } from '../../core/system/paths.ts';
import { recordedTokenizer, type Recorded } from '../../tests/support/recorded-tokenizers.ts';
import { anneal, run, scratch } from '../harness.ts';
import { torchPython } from '../peers.ts';

/** Twice each combination of the recorder's 9 models, 11 normalizers and 26 pre-tokenizers. */
const COMBINATIONS = 2 * 9 * 11 * 26;
const MAX_TOKENS = 40;
const TEXT = `  Naïve café, 東京 🙂\tit's 3.14159!\u0004<|endoftext|>\r\n\n${exampleText(2000)}`.repeat(20);
const MESSAGES = [
  { role: 'system', content: 'Answer in one sentence.' },
  { role: 'user', content: 'What is the capital of France?' },
];

async function verifyCombinations(python: string): Promise<boolean> {
  const file = path.join(scratch, 'tokenizers.json');
  await run(python, ['record_tokenizers.py', String(COMBINATIONS), file], {
    cwd: appPath('tests', 'fixtures'),
  });
  const recorded = JSON.parse(fs.readFileSync(file, 'utf8')) as Recorded;
  const differing = recorded.cases.filter(
    (each) => recordedTokenizer(recorded, each).encode(each.text).join() !== each.ids.join(),
  );
  console.log(`${differing.length} of ${recorded.cases.length} tokenizers give other ids than Python's.`);
  for (const { parts, text } of differing.slice(0, 5)) console.log(parts, JSON.stringify(text));
  return differing.length === 0;
}

async function compare(python: string, folder: string) {
  const checkpoint = openCheckpoint(folder);
  const { config, tokenizer } = checkpoint;
  const saved = fs.mkdtempSync(path.join(scratch, 'tokenizer-'));
  for (const [name, text] of Object.entries(descriptionFiles(config, 0, tokenizer)))
    fs.writeFileSync(path.join(saved, name), text);
  const request = path.join(saved, 'request');
  fs.writeFileSync(
    request,
    JSON.stringify({ folder, saved, text: TEXT, messages: MESSAGES, maxTokens: MAX_TOKENS }),
  );
  const options = { env: { ...process.env, HF_HUB_OFFLINE: '1' }, maxBuffer: 1 << 28 };
  const { stdout } = await run(python, [appPath('bench', 'tokenizers_peer.py'), request], options);
  const theirs = JSON.parse(stdout) as { given: object; saved: object; greedy: string };

  const [system, prompt] = MESSAGES.map(({ content }) => content);
  const chats = tokenizer.roles.chatTemplate !== null;
  const ours = {
    ids: [...encodeStream(tokenizer, TEXT.match(/[^]{1,5000}/gu) ?? [])].flatMap(({ tokens }) => [...tokens]),
    prompt: promptFor(checkpoint, { prompt, messages: chats ? MESSAGES : undefined, maxTokens: MAX_TOKENS })
      .tokens,
    end: tokenizer.roles.endToken,
  };
  const flags = [
    '--prompt',
    prompt,
    ...(chats ? ['--system', system] : []),
    '--temperature',
    0,
    '--max-tokens',
    MAX_TOKENS,
  ];
  const { completion } = await anneal<Sample>('sample', folder, ...flags);
  return {
    'same tokens': isDeepStrictEqual(ours, theirs.given),
    'as we save it': isDeepStrictEqual(ours, theirs.saved),
    'same greedy text': completion.trimStart() === theirs.greedy.trimStart(),
  };
}

export async function verifyTokenizers(folders: string[]): Promise<boolean> {
  const python = await torchPython();
  const agree = await verifyCombinations(python);
  const rows: Record<string, Record<string, boolean>> = {};
  for (const given of folders)
    rows[given] = await compare(python, path.resolve(process.env.INIT_CWD ?? '', given));
  if (folders.length > 0) console.table(rows);
  return agree && Object.values(rows).every((row) => Object.values(row).every(Boolean));
}
