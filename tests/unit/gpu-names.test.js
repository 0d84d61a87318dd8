import fs from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { findGpu, gpuOf } from '../../core/benchmarks/labels/gpu-names.ts';
import { parseProfile } from '../../core/benchmarks/labels/profile.ts';
import { ingested } from '../support/ingest.js';
import { fixture } from '../support/scratch.js';

const RELEASED = fixture('ingest/profile-0.1.0.json');
const PROFILES = {
  'the default profile': parseProfile('', null),
  'the profile of 0.1.0': parseProfile(RELEASED, fs.readFileSync(RELEASED, 'utf8')),
};

/** A line for each card: its name, then other spellings. Those after "~" need rules that 0.1.0's profile lacks. */
const CARDS = `
  NVIDIA GeForce RTX 3050 = rtx3050 = GeForce RTX™ 3050
  NVIDIA GeForce RTX 3050 6GB = RTX 3050 6 GB = RTX 3050 (6G)
  NVIDIA GeForce RTX 3050 OEM
  NVIDIA GeForce RTX 3050 Laptop GPU = RTX 3050 Mobile = RTX 3050 (Notebook)
  NVIDIA GeForce RTX 3050 Laptop GPU 4GB = NVIDIA GeForce RTX 3050 4GB Laptop GPU
  NVIDIA GeForce RTX 3050 Laptop GPU 6GB = NVIDIA GeForce RTX 3050 6GB Laptop GPU = RTX 3050 Laptop 6GB
  NVIDIA GeForce RTX 3050 A Laptop GPU
  NVIDIA GeForce RTX 3050 Ti Laptop GPU = RTX 3050Ti Mobile
  NVIDIA GeForce GTX 1060 3GB
  NVIDIA GeForce GTX 1060 6GB
  NVIDIA GeForce GTX 1060 Max-Q = GeForce GTX 1060 with Max-Q Design = GTX 1060 MaxQ
  NVIDIA GeForce GTX 1060 Max-Q 3GB = GTX 1060 3GB Max-Q
  NVIDIA GeForce GTX 1050 M = GTX 1050M
  NVIDIA GeForce RTX 2080
  NVIDIA GeForce RTX 2080 SUPER = RTX 2080  Super = RTX 2080 (SUPER)
  NVIDIA GeForce RTX 2080 SUPER Max-Q = GeForce RTX 2080 Super with Max-Q Design
  NVIDIA GeForce RTX 2080 Ti = RTX 2080 Ti 11GB = TU102 [GeForce RTX 2080 Ti]
  NVIDIA GeForce RTX 2080 Ti 22GB
  NVIDIA GeForce RTX 3080 10GB
  NVIDIA GeForce RTX 3080 12GB
  NVIDIA GeForce RTX 3090 = RTX 3090, RTX 3090 = RTX 3090|RTX 3090 = NVIDIA GeForce RTX 3090 NVIDIA GeForce RTX 3090
  NVIDIA GeForce RTX 3090 + NVIDIA GeForce RTX 4090 = RTX 3090,RTX 4090 = RTX 3090|RTX 4090 = RTX 3090 + RTX 4090
  NVIDIA GeForce RTX 4060 Ti 8GB = RTX 4060 Ti, 8188 MiB
  NVIDIA GeForce RTX 4060 Ti 16GB = RTX 4060 Ti, 16380 MiB
  NVIDIA GeForce RTX 4070 = NVIDIA_GeForce_RTX_4070 = NVIDIAGeForceRTX4070
  NVIDIA GeForce RTX 4070 Ti = RTX-4070-TI = RTX 4070–Ti
  NVIDIA GeForce RTX 4070 Ti SUPER = rtx 4070 ti super = RTX4070TiSuper
  NVIDIA GeForce RTX 4090 = RTX 4090 24GB = 2x RTX 4090 = RTX 4090 x2 = 8 x RTX 4090 = ASUS TUF Gaming RTX 4090 OC = RTX_4090_vllm
  NVIDIA GeForce RTX 4090 48GB
  NVIDIA GeForce RTX 4090 D = RTX4090D
  NVIDIA GeForce RTX 4090 Laptop GPU
  NVIDIA GeForce RTX 5090 = NVIDIA GeForce RTX 5090, 32607 MiB, 580.95.05 = RTX 5090 (sm_120)
  NVIDIA GeForce RTX 5090 D
  NVIDIA GeForce RTX 5090 D V2 = NVIDIA GeForce RTX 5090 D v2
  NVIDIA RTX PRO 6000 = NVIDIA RTX PRO 6000 Blackwell Workstation Edition = RTXPRO6000 = RTX PRO 6000 96GB
  NVIDIA RTX PRO 6000 Max-Q = NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition
  NVIDIA RTX PRO 6000 Server = NVIDIA RTX PRO 6000 Blackwell Server Edition
  NVIDIA RTX PRO 6000 Server D = NVIDIA RTX PRO 6000D Blackwell Server Edition
  NVIDIA RTX PRO 4000 = NVIDIA RTX PRO 4000 Blackwell
  NVIDIA RTX PRO 4000 SFF = NVIDIA RTX PRO 4000 Blackwell SFF Edition
  NVIDIA RTX PRO 4000 Laptop GPU = NVIDIA RTX PRO 4000 Blackwell Generation Laptop GPU
  Quadro RTX 6000
  NVIDIA RTX A6000 ~ RTX A6000 ~ a6000
  NVIDIA RTX 6000 Ada Generation ~ RTX 6000 Ada ~ rtx6000ada
  NVIDIA RTX 4000 Ada Generation
  NVIDIA RTX 4000 SFF Ada Generation ~ RTX 4000 Ada SFF
  NVIDIA RTX 4000 Ada Generation Laptop GPU
  Quadro GP100
  Quadro P1000
  Tesla P100-SXM2-16GB = P100 = Tesla P100 16GB = 4xP100
  Tesla P100-PCIE-12GB ~ P100 PCIe 12GB
  Tesla P100-PCIE-16GB ~ Tesla P100 16GB PCIe
  Tesla P100 12GB
  Quadro GV100
  Tesla V100-SXM2-16GB ~ V100 SXM2 16GB
  Tesla V100-SXM2-32GB
  Tesla V100-SXM3-32GB
  Tesla V100-SXM3-32GB H ~ Tesla V100-SXM3-32GB-H
  Tesla V100S-PCIE-32GB
  Tesla T4 ~ T4 ~ NVIDIA T4
  NVIDIA T400
  NVIDIA A10 ~ A10
  NVIDIA A10G ~ a10g
  NVIDIA A100 = A100 = NVIDIA A100 Tensor Core GPU
  8xA100
  4xA100
  NVIDIA A100X
  NVIDIA RTX A1000
  NVIDIA A100 40GB = A100 (40 GB) = A100, 40GB
  NVIDIA A100 40 = A100-40
  NVIDIA A100 80GB = A100 80G = 80GB A100
  NVIDIA A100-SXM4-40GB = NVIDIA A100-SXM4-40GB, 40960 MiB
  NVIDIA A100-SXM4-80GB = A100-SXM4-80GB ~ a100_sxm4_80gb ~ A100 80GB SXM4
  NVIDIA A100-PCIE-40GB
  NVIDIA A100 80GB PCIE = NVIDIA A100 80GB PCIe ~ A100-PCIE-80GB
  NVIDIA A100-SXM4-40GB MIG 1G.5GB = NVIDIA A100-SXM4-40GB MIG 1g.5gb = A100-SXM4-40GB (MIG 1g.5gb) = A100-SXM4-40GB-MIG-1g.5gb
  NVIDIA A100-SXM4-40GB MIG 3G.20GB = A100-SXM4-40GB 3g.20gb
  NVIDIA A100 GRID 4C = GRID A100-4C
  NVIDIA L4 ~ L4
  NVIDIA L40 ~ L40
  NVIDIA L40S = L40S = NVIDIA_L40S = L40S_73560 = NVIDIA L40S, 46068 MiB = L40S-ollama
  NVIDIA L40S 12Q = NVIDIA L40S-12Q
  NVIDIA H100 80GB HBM3 = GPU 0: NVIDIA H100 80GB HBM3 (UUID: GPU-5e1f09c2-77ab-4c1d-9e10-0a1b2c3d4e5f) ~ H100 SXM5 80GB
  NVIDIA H100 PCIE = NVIDIA H100 PCIe = H100 (PCI-E)
  NVIDIA H100 NVL
  NVIDIA H200
  NVIDIA H200 NVL
  NVIDIA GH200 120GB
  NVIDIA GH200 480GB
  NVIDIA GH200 144GB HBM3E = NVIDIA GH200 144G HBM3e
  NVIDIA B200
  NVIDIA B200 MIG 1G.23GB = NVIDIA B200 MIG 1g.23gb
  NVIDIA GB200
  NVIDIA GB10 = GB10 = NVIDIA GB10 (DGX Spark)
  Radeon RX 7900 XT = AMD Radeon RX 7900 XT (RADV NAVI31) = RX7900XT = Radeon RX 7900 XT (gfx1100)
  Radeon RX 7900 XTX = AMD Radeon RX 7900 XTX = AMD Radeon(TM) RX 7900 XTX 24GB
  Radeon RX 7900 GRE
  Radeon RX 7600
  Radeon RX 7600 M = AMD Radeon RX 7600M
  Radeon RX 7600 M XT = AMD Radeon RX 7600M XT
  AMD Radeon RX 7600S
  Radeon RX 9060 XT 8GB
  Radeon RX 9060 XT 16GB
  AMD Radeon PRO W7900
  Radeon Graphics = AMD Radeon Graphics
  Radeon Graphics GFX1151 = AMD Radeon Graphics (RADV GFX1151)
  Radeon Graphics RENOIR = AMD Radeon Graphics (RADV RENOIR)
  Radeon Graphics RYZEN 7950X = AMD Ryzen 9 7950X w/ Radeon Graphics
  AMD Instinct MI250
  AMD Instinct MI250X
  AMD Instinct MI300A
  AMD Instinct MI300X = MI300X = AMD Instinct MI300X OAM
  AMD Instinct MI300X VF
  Apple M3
  Apple M3 Pro
  Apple M3 Max ~ M3 Max ~ apple-m3-max
  Apple M3 Max 30-core ~ Apple M3 Max (30-core GPU)
  Apple M3 Max 40-core ~ M3 Max 40 cores
  Apple M3 Ultra
  Intel Arc A770 8GB
  Intel Arc A770 16GB`
  .trim()
  .split(/\n\s*/)
  .map((line) => ({ always: line.split(' ~ ')[0].split(' = '), all: line.split(/ [=~] /) }));

describe.each(Object.entries(PROFILES))('with %s', (title, profile) => {
  const isDefault = title === 'the default profile';
  const nameOf = (spelling) => gpuOf(profile, spelling).name;

  test('the spellings of a card give its name', () => {
    const wrong = CARDS.flatMap(({ always, all }) =>
      (isDefault ? all : always)
        .filter((each) => nameOf(each) !== all[0])
        .map((each) => [each, nameOf(each)]),
    );
    expect(wrong).toEqual([]);
  });

  test('no two cards share a name, however they are spelled', () => {
    const names = CARDS.flatMap(({ all }) => [...new Set(all.map(nameOf))]);
    expect(names.filter((name, at) => names.indexOf(name) !== at)).toEqual([]);
  });

  test('a word that is not known sets a card apart', () => {
    const word = fc.stringMatching(/^Z[A-Z]{1,5}\d{0,2}$/);
    fc.assert(
      fc.property(fc.constantFrom(...CARDS), word, ({ all: [name] }, suffix) => {
        expect(nameOf(`${name} ${suffix}`)).toContain(suffix);
      }),
    );
  });

  test.each([
    ['serving_RTX_3050_6GB_Laptop_GPU_out128_Qwen_7B', 'NVIDIA GeForce RTX 3050 Laptop GPU 6GB'],
    ['serving_RTX_2080_Super_with_Max-Q_Design_x', 'NVIDIA GeForce RTX 2080 SUPER Max-Q'],
    ['embed_RTX4070TiSuper_bge-m3', 'NVIDIA GeForce RTX 4070 Ti SUPER'],
    ['serving_RTX_4090_max_batch_ada', 'NVIDIA GeForce RTX 4090'],
    ['RTX_PRO_4000_Blackwell_SFF_run', 'NVIDIA RTX PRO 4000 SFF'],
    ['embed_RTX_4090_x_20260908', 'NVIDIA GeForce RTX 4090'],
    ['l40s_server_test', 'NVIDIA L40S'],
    ['benchP100', 'Tesla P100-SXM2-16GB'],
    ['serving_Quadro_GP100', undefined],
    ['step100_l4_t4_m3', undefined],
  ])('the file %s was measured on %s', (stem, name) => {
    expect(findGpu(profile, stem, true)?.name).toBe(name);
  });

  test('a card is found in the whole output of nvidia-smi', () => {
    const output = `| NVIDIA-SMI 550.54 Driver Version: 550.54 | |${'='.repeat(80)}| | 0 NVIDIA GeForce RTX 4070 Ti Off | 0% |`;
    expect(nameOf(output)).toBe('NVIDIA GeForce RTX 4070 Ti');
  });

  test('an ingest keeps four cards apart', async () => {
    const { column } = await ingested(fixture('ingest/cards.csv'), isDefault ? {} : { profile: RELEASED });
    expect(column('gpu_name')).toEqual([
      'NVIDIA GeForce RTX 3050',
      'NVIDIA GeForce RTX 3050 Laptop GPU 6GB',
      'Tesla P100-SXM2-16GB',
      'Quadro GP100',
    ]);
  });
});

test('a rule with a fixed name stands for all that it matches, and for no more', () => {
  const profile = parseProfile('', '{"gpus": [["A100.*", "Any A100"], ["3090", "Our 3090"]]}');
  const spellings = ['A100-SXM4-40GB', 'NVIDIA A100 80GB PCIe', 'GeForce RTX 3090', 'GeForce RTX 3090 Ti'];
  expect(spellings.map((each) => gpuOf(profile, each).name)).toEqual([
    'Any A100',
    'Any A100',
    'Our 3090',
    'Our 3090 Ti',
  ]);
});

test.each([
  ['rtx 4070', 'NVIDIA'],
  ['Quadro GP100', 'NVIDIA'],
  ['RX 7900 XTX', 'AMD'],
  ['MI300X', 'AMD'],
  ['M3 Max', 'Apple'],
  ['Intel Arc A770', 'Intel'],
  ['TPU v5', ''],
])('the vendor of %s is "%s"', (spelling, vendor) => {
  expect(gpuOf(PROFILES['the default profile'], spelling).vendor).toBe(vendor);
});

test("the profile of 0.1.0 gives the lab's folder the same table as the default", async () => {
  const [now, then] = [{}, { profile: RELEASED }].map((options) => ingested(fixture('ingest/raw'), options));
  expect((await then).table).toEqual((await now).table);
});
