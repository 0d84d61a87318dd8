/** Each parser that Anneal has written, with sound samples of its input. `parse` may return, or throw an AnnealError. */
import fs from 'node:fs';
import path from 'node:path';
import { ingest } from '../../core/benchmarks/ingest.ts';
import { DEFAULT_PROFILE, parseProfile } from '../../core/benchmarks/labels/profile.ts';
import { TextReader } from '../../core/data/reader.ts';
import { collectSources } from '../../core/data/sources.ts';
import { readTokenizer } from '../../core/data/tokenizers/tokenizer-file.ts';
import { openTensorFile } from '../../core/formats/tensors/any-format.ts';
import { findPickle } from '../../core/formats/tensors/pytorch.ts';
import { countOf, listTensors, readFloats, readValues } from '../../core/formats/tensors/safetensors.ts';
import { ZipReader, writeZip } from '../../core/formats/zip.ts';
import { listZip, readEntry } from '../../core/formats/zip-directory.ts';
import { readTasks } from '../../core/infer/tasks/read.ts';
import { MetricColumns } from '../../core/metrics/columns.ts';
import { toSeries } from '../../core/metrics/series.ts';
import { openCheckpoint } from '../../core/models/checkpoint.ts';
import { readPoints, describeTable } from '../../core/scaling/points.ts';
import { serverSchema, thresholdSchema } from '../../core/servers/config/server.ts';
import { readServersFile } from '../../core/servers/config/servers-file.ts';
import { runProbe } from '../../core/servers/probe/prober.ts';
import { toView } from '../../core/servers/probe/report.ts';
import { parseSections } from '../../core/servers/probe/sections.ts';
import { configuredHosts } from '../../core/servers/ssh/config-file.ts';
import { checkHostKey, parseKnownHosts } from '../../core/servers/ssh/known-hosts.ts';
import { localShell } from '../../core/servers/transport/local.ts';
import { parseNumbers, parseSize } from '../../core/sweep/design/axes.ts';
import { readSweepFile } from '../../core/sweep/design/sweep-file.ts';
import { splitWords } from '../../core/sweep/external/shell-words.ts';
import { fillArguments } from '../../core/sweep/external/template.ts';
import { unpackInto } from '../../core/weights/pack/read.ts';
import { gpuTools } from '../support/gpu-tools.js';
import { toolFiles } from '../support/results.js';
import { grid, LENGTHS, pointsCsv, SIZES } from '../support/scaling.js';
import { fixture, readJson, scratch } from '../support/scratch.js';
import { OTHER_TRAINER } from '../support/sweeps.js';
import { matrix, safetensorsBytes } from '../support/weights.js';
import { LOG_TARGETS } from './log-targets.js';

const fileOf = (name) => fs.readFileSync(fixture(name));
const inFolder = (name) => fs.readdirSync(fixture(name)).map((file) => `${name}/${file}`);
const SERVER = serverSchema.parse({ name: 'a' });
const POINTS = grid(SIZES, LENGTHS);
const PROSE = 'Der Stahl glüht.\r\nIt "cools", slowly.\n';
const KEY = 'AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl';
const { vocab, merges } = readJson(fixture('gpt2/tokenizer.json')).model;

/** Writes the input under `name`, with other files beside it. */
function saved(folder, name, bytes, beside = {}) {
  for (const [each, content] of Object.entries({ ...beside, [name]: bytes })) {
    fs.mkdirSync(path.dirname(path.join(folder, each)), { recursive: true });
    fs.writeFileSync(path.join(folder, each), content);
  }
  return path.join(folder, name);
}

const textIn = (name, ...samples) => ({
  samples: () => samples,
  parse: (bytes, folder) => [
    ...new TextReader().read(collectSources([saved(folder, name, bytes)], {}).sources),
  ],
});

const resultsIn = (extension) => ({
  samples: () =>
    [
      ...Object.entries(toolFiles()),
      ...inFolder('tables').map((name) => [name, String(fileOf(name))]),
    ].flatMap(([name, content]) => (name.endsWith(extension) ? content : [])),
  async parse(bytes, folder) {
    const paths = [path.dirname(saved(folder, `raw/a${extension}`, bytes))];
    const places = {
      out: path.join(folder, 'out'),
      folder: fs.mkdtempSync(`${folder}/made`),
      scratch: fs.mkdtempSync(`${folder}/scratch`),
    };
    const { files } = await ingest({ paths, runs: false, remove: [] }, places, () => {});
    // An ingest reports a file's error and goes on, even if it is a fault of its own.
    const fault = files.find(({ problem }) =>
      /call stack|Cannot read prop|is not (a function|iterable)|Invalid \w+ length/.test(problem),
    );
    if (fault) throw new Error(fault.problem);
  },
});

const weightsIn = (...names) => ({
  samples: () => names.map((name) => fileOf(`weights/${name}`)),
  parse(bytes, folder) {
    for (const tensor of openTensorFile(saved(folder, names[0], bytes)).tensors)
      readValues(tensor, 0, countOf(tensor));
  },
});

async function packEntries(name) {
  const zip = await ZipReader.open(fixture(name), 1000);
  const entries = [];
  for (const each of zip.entries.keys()) entries.push({ name: each, content: await zip.read(each, 1e8) });
  zip.close();
  return entries;
}

async function probeOutput(file) {
  const bin = scratch();
  gpuTools(bin).replay(fixture(file));
  const environment = {
    PATH: `${bin}:/usr/bin:/bin`,
    USER: 'user-b',
    TMUX_TMPDIR: bin,
    ANNEAL_LOCK_DIR: bin,
  };
  const sections = Object.entries(await runProbe(localShell('a', environment), SERVER, 0));
  return sections
    .flatMap(([name, all]) => all.map(({ text, status }) => `M begin ${name}\n${text}\nM exit ${status}\n`))
    .join('');
}

export const TARGETS = {
  text: textIn('a.txt', PROSE, Buffer.from(`\uFEFF${PROSE}`, 'utf16le'), Buffer.from(PROSE, 'latin1')),
  'text-jsonl': textIn(
    'a.jsonl',
    `${JSON.stringify({ id: 1, text: PROSE })}\n`.repeat(3),
    JSON.stringify([{ text: PROSE }], null, 1),
    JSON.stringify([PROSE, PROSE]),
    JSON.stringify({ data: [{ text: [PROSE] }, { text: PROSE }] }),
  ),
  'text-csv': textIn('a.csv', 'id,text\r\n1,"It ""cools"",\nslowly"\r\n2,plain\r\n', 'sep=;\ntext;n\na;1\n'),
  'text-tsv': textIn('a.tsv', fileOf('tables/text-tsv-open-quote.tsv')),
  'results-json': resultsIn('.json'),
  'results-csv': resultsIn('.csv'),
  tasks: {
    samples: () => [
      fileOf('tasks/joined.jsonl'),
      JSON.stringify([{ question: PROSE, choices: { text: ['a', 1], label: ['A', 'B'] }, answerKey: 'B' }]),
      JSON.stringify({
        data: [{ question: { stem: '', choices: [{ text: '1' }, { text: '2' }] }, gold: '2' }],
      }),
    ],
    parse: (bytes, folder) => readTasks([saved(folder, 'a.jsonl', bytes)]),
  },
  profile: {
    samples: () => [JSON.stringify(DEFAULT_PROFILE)],
    parse: (bytes) => parseProfile('a', String(bytes)),
  },
  points: {
    samples: () => [
      pointsCsv(POINTS),
      JSON.stringify(POINTS),
      'Runs\n\nparams;tokens;loss\n1,5M;2B;3,25\n',
      ...inFolder('tables').flatMap((name) => (name.includes('fit-') ? [fileOf(name)] : [])),
    ],
    parse: (bytes, folder) => [
      describeTable(saved(folder, 'a.csv', bytes)),
      readPoints(path.join(folder, 'a.csv'), {}),
    ],
  },

  safetensors: {
    samples: () => [
      safetensorsBytes(
        [
          ['a', matrix(2, 3)],
          ['b', matrix(1, 1)],
        ],
        { metadata: { format: 'pt' } },
      ).subarray(8),
    ],
    parse(bytes, folder) {
      // The header's length is kept right, so that what is in it is read.
      const length = Buffer.from(BigUint64Array.of(BigInt(Math.max(0, bytes.length - 28))).buffer);
      listTensors(saved(folder, 'a.safetensors', Buffer.concat([length, bytes]))).forEach(readFloats);
    },
  },
  gguf: weightsIn('types.gguf'),
  'pytorch-zip': weightsIn('views.pt', 'deflated.pt'),
  'pytorch-legacy': weightsIn('views-legacy.pt'),
  numpy: weightsIn('stored.npz', 'deflated.npz', 'one.npy'),
  pickle: {
    samples: () =>
      ['views.pt', 'protocol-5.pt', 'module.pt', 'lightning.ckpt'].map((name) => {
        const file = fixture(`weights/${name}`);
        return readEntry(file, findPickle(listZip(file, fs.statSync(file).size)));
      }),
    async parse(bytes, folder) {
      // In a new zip, since the checksum of the old one would stop every change.
      const file = path.join(folder, 'a.pt');
      const storages = Array.from({ length: 20 }, (_, key) => ({
        name: `a/data/${key}`,
        content: Buffer.alloc(200),
      }));
      await writeZip(file, [{ name: 'a/data.pkl', content: bytes }, ...storages]);
      for (const tensor of openTensorFile(file).tensors) readValues(tensor, 0, countOf(tensor));
    },
  },
  config: {
    samples: () => [fileOf('gpt2/config.json')],
    parse: (bytes, folder) =>
      openCheckpoint(
        saved(folder, 'config.json', bytes, {
          'model.safetensors': fileOf('gpt2/model.safetensors'),
          'tokenizer.json': fileOf('gpt2/tokenizer.json'),
        }),
      ),
  },
  tokenizer: {
    samples: () => [fileOf('gpt2/tokenizer.json')],
    parse: (bytes, folder) =>
      readTokenizer(path.dirname(saved(folder, 'tokenizer.json', bytes))).encode(PROSE),
  },
  merges: {
    samples: () => [merges.map((pair) => pair.join(' ')).join('\n')],
    parse: (bytes, folder) =>
      readTokenizer(
        path.dirname(saved(folder, 'merges.txt', bytes, { 'vocab.json': JSON.stringify(vocab) })),
      ).encode(PROSE),
  },
  pack: {
    samples: () => inFolder('packs').map(fileOf),
    parse: (bytes, folder) => unpackInto(saved(folder, 'a.anneal.zip', bytes), path.join(folder, 'out')),
  },
  'pack-manifest': {
    samples: async () =>
      (await packEntries('packs/format-1-lossy.anneal.zip')).flatMap(({ name, content }) =>
        name === 'manifest.json' ? [content] : [],
      ),
    async parse(bytes, folder) {
      const entries = await packEntries('packs/format-1-lossy.anneal.zip');
      const file = path.join(folder, 'a.anneal.zip');
      await writeZip(
        file,
        entries.map((entry) => (entry.name === 'manifest.json' ? { ...entry, content: bytes } : entry)),
      );
      await unpackInto(file, path.join(folder, 'out'));
    },
  },
  metrics: {
    samples: () => [
      '{"version":1,"from_step":0}\n' +
        '{"step":1,"loss":2.5,"lr":3e-7,"grad_norm":1,"step_ms":9.5,"elapsed":0.1}\n'.repeat(3),
    ],
    parse: (bytes, folder) => (
      saved(folder, 'attempts/1/metrics.jsonl', bytes),
      toSeries(new MetricColumns(folder).catchUp(), 1, 100)
    ),
  },
  ...LOG_TARGETS,

  'sweep-file': {
    samples: () => [
      `// Mine\n${JSON.stringify({ budgets: [20, '4k'], settings: '8-1-1', lr: 0.1, trainer: OTHER_TRAINER }, null, 1)}`,
    ],
    parse: (bytes, folder) => readSweepFile(saved(folder, 'sweep.json', bytes)),
  },
  command: {
    samples: () => [`python "a b.py" --at {branches...} --from 'runs/{run}/{branch-1:03}.ckpt' {{x}} a\\ b`],
    parse: (bytes) => fillArguments(splitWords(String(bytes)), { branches: [1, 2], run: 'a', branch: 3 }),
  },
  budgets: {
    samples: () => ['20, 4k;1.5M 1e3 1_000'],
    parse: (bytes) => parseNumbers(String(bytes), '--budgets'),
  },
  size: { samples: () => ['128-4-4'], parse: (bytes) => parseSize(String(bytes)) },

  servers: {
    samples: () => [
      JSON.stringify({
        threshold: { observe_sec: 3 },
        servers: [{ name: 'a', host: 'h', port: 22, slurm: { partition: 'p' } }],
      }),
    ],
    parse: (bytes, folder) => readServersFile(saved(folder, 'servers.json', bytes)),
  },
  'ssh-config': {
    samples: () => [
      'Include more\nHost a b* !c\n  HostName=127.0.0.1\n  User "me"\nMatch host a\n  Port 2\n',
    ],
    parse: (bytes, folder) => (
      saved(folder, '.ssh/config', bytes, { '.ssh/more': 'Host d\n' }),
      configuredHosts({ HOME: folder })
    ),
  },
  'known-hosts': {
    samples: () => [
      `a,[b]:22,*.c?,!d ssh-ed25519 ${KEY} me\n@revoked |1|c2FsdA==|aGFzaA== ssh-ed25519 ${KEY}\n`,
    ],
    parse: (bytes) =>
      checkHostKey(
        parseKnownHosts(String(bytes), 'a'),
        'aaaaaaaaaaaaaaaaaaaaaaaa.cc',
        Buffer.from(KEY, 'base64'),
      ),
  },
  probe: {
    samples: () =>
      Promise.all(
        inFolder('gpus')
          .filter((name) => /\/(01|05|06|18|20|21)-/.test(name))
          .map(probeOutput),
      ),
    parse: (bytes) => toView(SERVER, thresholdSchema.parse({}), parseSections(String(bytes), 'M')),
  },
};
