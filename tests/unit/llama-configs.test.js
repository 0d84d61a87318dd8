import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { openCheckpoint } from '../../core/models/checkpoint.ts';
import { architectureOf, freshConfig } from '../../core/models/registry.ts';
import { withPreset } from '../../core/sweep/design/shared-settings.ts';
import { readSweepFile } from '../../core/sweep/design/sweep-file.ts';
import { resolveSettings } from '../../core/train/resolve-settings.ts';
import { overPreset, presetSettings } from '../../core/train/settings/presets.ts';
import { settingProblems } from '../../core/train/settings/settings.ts';
import { fixture, readJson, scratch, scratchFile, thrownBy } from '../support/scratch.js';

function folderWith(type, changes) {
  const folder = scratch();
  fs.cpSync(fixture(`llama/${type}`), folder, { recursive: true });
  fs.writeFileSync(
    path.join(folder, 'config.json'),
    JSON.stringify({ ...readJson(folder, 'config.json'), ...changes }),
  );
  return folder;
}

describe("a Llama's or a Qwen's config", () => {
  test('is read back as it was written', () => {
    const upTo = (max) => fc.integer({ min: 1, max });
    const scaling = fc.oneof(
      fc.record({ rope_type: fc.constant('linear'), factor: upTo(8) }),
      fc.record({
        rope_type: fc.constant('llama3'),
        factor: upTo(32),
        low_freq_factor: upTo(2),
        high_freq_factor: fc.constant(4),
        original_max_position_embeddings: upTo(9000),
      }),
    );
    const changes = fc.record({
      nKvHead: fc.constantFrom(1, 2, 3, 6),
      headWidth: upTo(64).map((pairs) => 2 * pairs),
      nInner: upTo(999),
      tiedHead: fc.boolean(),
      rotary: fc.record({ base: upTo(1e6), scaling }, { requiredKeys: ['base'] }),
    });
    fc.assert(
      fc.property(fc.constantFrom('llama', 'qwen2', 'qwen3'), changes, (type, changed) => {
        const config = {
          ...freshConfig({ vocabSize: 9, blockSize: 8, nLayer: 2, nHead: 6, nEmbd: 12 }, type),
          ...changed,
        };
        const { huggingFace } = architectureOf(config);
        const json = JSON.parse(JSON.stringify(huggingFace.configJson(config, 0.1, 3)));
        expect(huggingFace.readConfig(json)).toEqual({ config, dropout: 0.1 });
      }),
    );
  });

  test("gives the same positions in transformers 4's keys and in 5's", () => {
    const { rope_theta, rope_scaling } = readJson(fixture('llama/llama/config.json'));
    const newer = {
      rope_theta: undefined,
      rope_scaling: undefined,
      rope_parameters: { ...rope_scaling, rope_theta },
    };
    const { rotary } = openCheckpoint(fixture('llama/llama')).config;
    expect(rotary).toMatchObject({ base: 50, scaling: { factor: 8 } });
    expect(openCheckpoint(folderWith('llama', newer)).config.rotary).toEqual(rotary);
  });

  test('may name a sliding window that no layer uses, or that covers the context', () => {
    for (const unused of [
      { sliding_window: 4, max_window_layers: 1 },
      { sliding_window: 16, max_window_layers: 0 },
    ]) {
      const folder = folderWith('qwen2', { use_sliding_window: true, layer_types: null, ...unused });
      expect(openCheckpoint(folder).config).toEqual(openCheckpoint(fixture('llama/qwen2')).config);
    }
  });

  test.each([
    ['llama', { model_type: 'mistral' }, 'unsupported-model', 'mistral'],
    ['qwen3', { model_type: 'qwen3_moe' }, 'unsupported-model', 'qwen3_moe'],
    ['llama', { rope_scaling: { type: 'dynamic', factor: 2 } }, 'unsupported-model', 'dynamic'],
    ['qwen3', { rope_parameters: { rope_type: 'yarn', factor: 4 } }, 'unsupported-model', 'yarn'],
    ['llama', { partial_rotary_factor: 0.5 }, 'unsupported-model', 'partial_rotary_factor'],
    ['llama', { hidden_act: 'gelu' }, 'unsupported-model', 'hidden_act'],
    ['llama', { quantization_config: { quant_method: 'awq' } }, 'unsupported-model', 'awq'],
    [
      'qwen2',
      { use_sliding_window: true, sliding_window: 4, layer_types: ['sliding_attention'] },
      'unsupported-model',
      'use_sliding_window',
    ],
    ['llama', { num_key_value_heads: 3 }, 'checkpoint-mismatch', '3 key-value heads do not divide the 4'],
    ['qwen3', { num_hidden_layers: 1 }, 'checkpoint-mismatch', 'more than 1'],
    ['qwen3', { head_dim: 8 }, 'checkpoint-mismatch', 'q_proj.weight is 24 × 16'],
    ['qwen2', { tie_word_embeddings: false }, 'checkpoint-mismatch', 'lm_head.weight'],
  ])('of %s with %j is refused', (type, changes, code, words) => {
    expect(thrownBy(() => openCheckpoint(folderWith(type, changes)))).toMatchObject({
      code,
      message: expect.stringContaining(words),
    });
  });
});

test.each([
  [{ arch: 'qwen3', nHead: 6, nEmbd: 96, nKvHead: 4 }, 'nKvHead', 'Use one of 1, 2, 3, 6.'],
  [{ arch: 'llama', nKvHead: 8 }, 'nKvHead', 'Use one of 1, 2, 4.'],
  [{ nKvHead: 2 }, 'nKvHead', 'arch=llama'],
  [{ arch: 'llama', nEmbd: 36 }, 'nHead', 'Use a width of 32 or 40'],
])('the settings %j have one problem', (settings, name, words) => {
  expect(settingProblems(settings)).toEqual([
    { name, message: expect.any(String), hint: expect.stringContaining(words) },
  ]);
});

describe('the preset modern', () => {
  test('sets neither size nor length', () => {
    const set = Object.keys(presetSettings('modern'));
    expect(set).toEqual(expect.arrayContaining(['arch', 'optimizer', 'lr', 'schedule']));
    expect(set.filter((name) => /^n[A-Z]|Size$|^steps$|^unit$/.test(name))).toEqual([]);
  });

  test('shortens its own warmup to fit a short run, and never one that is given', () => {
    const warmups = [{ steps: 280 }, { steps: 30 }, { steps: 30, warmup: 15 }].map(
      (given) => overPreset(given, 'modern', false).warmup,
    );
    expect(warmups).toEqual([20, 9, 15]);
  });

  test("leaves a checkpoint its architecture, which the user's own flag may not contradict", () => {
    const initFrom = fixture('llama/llama');
    const { settings } = resolveSettings({ initFrom, settings: presetSettings('modern', true) });
    expect(settings).toMatchObject({ arch: 'llama', nKvHead: 2, optimizer: 'muon' });
    expect(thrownBy(() => resolveSettings({ initFrom, settings: { arch: 'qwen3' } })).code).toBe(
      'checkpoint-mismatch',
    );
  });

  test("gives way to a sweep's own keys and lists", () => {
    const file = scratchFile(
      'sweep.json',
      JSON.stringify({ preset: 'modern', budgets: [100], lrs: [0.01, 0.02], arch: 'llama' }),
    );
    const { settings } = readSweepFile(file);
    expect(settings).toMatchObject({ arch: 'llama', optimizer: 'muon' });
    expect(settings.lr).toBeUndefined();
    expect(withPreset({ data: [], settings: {} }, 'quick').settings.steps).toBeUndefined();
  });
});
