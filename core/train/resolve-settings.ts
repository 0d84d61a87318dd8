/** Completes a request's settings from its checkpoint and the defaults. */
import { wholeTokenizerJson } from '../data/tokenizers/tokenizer-file.ts';
import { defaultContext } from '../infer/windows.ts';
import { openCheckpoint, type Checkpoint } from '../models/checkpoint.ts';
import { networkOf } from '../models/registry.ts';
import { refusal } from '../system/errors.ts';
import { readState, type SavedState } from './run/checkpoints.ts';
import { hasSameTokens, readNamedTokenizer } from './run/tokenizer-choice.ts';
import type { RunRequest } from './settings/schema.ts';
import {
  ARCHITECTURE_SETTINGS,
  FIELDS,
  requireValidSettings,
  tokenizerPath,
  withDefaults,
  type Settings,
} from './settings/settings.ts';

/** The architecture comes from the checkpoint. Settings that contradict it are refused, not ignored. */
export function inherit(
  given: Partial<Settings>,
  { config, tokenizer, dropout, folder }: Checkpoint,
  saved: SavedState | null,
): Partial<Settings> {
  const { nLayer, nHead, nEmbd, blockSize, vocabSize } = config;
  const { min = 0, max = Infinity } = FIELDS.vocabSize.rule ?? {};
  const named = tokenizerPath(given);
  if (named && hasSameTokens(readNamedTokenizer(named), tokenizer))
    given = { ...given, tokenizer: undefined };
  const groups = networkOf(config).cache.heads;
  const fixed = {
    arch: config.architecture,
    nLayer,
    nHead,
    nKvHead: groups === nHead && !given.nKvHead ? 0 : groups,
    nEmbd,
    tokenizer: tokenizer.kind,
    vocabSize: tokenizer.kind === 'bpe' && vocabSize >= min && vocabSize <= max ? vocabSize : given.vocabSize,
  };
  const contradicted = ARCHITECTURE_SETTINGS.find(
    (name) => given[name] !== undefined && given[name] !== fixed[name],
  );
  const name = contradicted ?? ((given.blockSize ?? 0) > blockSize ? 'blockSize' : null);
  if (name) {
    throw refusal(
      'checkpoint-mismatch',
      `{setting:${name}} ${given[name]} does not match the checkpoint in ${folder}, which has ${{ ...fixed, blockSize }[name]}.`,
      `Leave {setting:${name}} out to use the checkpoint's, or leave {setting:initFrom} out to train a new model.`,
    );
  }
  return {
    ...given,
    ...fixed,
    blockSize: given.blockSize ?? defaultContext(config),
    dropout: given.dropout ?? dropout,
    optimizer: given.optimizer ?? saved?.optimizer,
    seed: given.seed ?? saved?.seed,
  };
}

/** A request's settings in full: those that are given, then its checkpoint's, then the defaults. */
export function resolveSettings(request: Pick<RunRequest, 'settings' | 'initFrom'>) {
  const init = request.initFrom ? openCheckpoint(request.initFrom) : null;
  const saved = init && readState(init.folder);
  const given = init ? inherit(request.settings, init, saved) : request.settings;
  requireValidSettings(given, init !== null);
  const named = tokenizerPath(given);
  const tokenizer =
    named === undefined ? undefined : JSON.stringify(wholeTokenizerJson(readNamedTokenizer(named)));
  return { settings: withDefaults(given), init, saved, tokenizer };
}
