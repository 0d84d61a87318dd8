/** The sweep form's content. It outlives the screen, so that looking elsewhere loses nothing. */
import { budgetText, parseSize, rateText, splitList } from '../../../core/sweep/design/axes.ts';
import { designSweep, isSharedSetting, withSweepDefaults } from '../../../core/sweep/design/design.ts';
import { SWEEP_PRESETS, TRAINER_PRESETS, type SweepPreset } from '../../../core/sweep/design/presets.ts';
import type { SweepRequest } from '../../../core/sweep/design/schema.ts';
import type { OpenedFile } from '../../../core/sweep/dropped-file.ts';
import { refusal } from '../../../core/system/errors.ts';
import { withDefaults, type SettingName } from '../../../core/train/settings/settings.ts';
import { textsOf, TrainingForm } from '../../components/training/form.svelte.ts';
import { attempt } from '../../lib/attempt.ts';
import { router, routes } from '../../lib/router.svelte.ts';
import { commandTexts, trainerFrom } from './command-texts.ts';
import { BUDGETS, RATES, readTypedList, SEEDS } from './typed-lists.ts';

type Choices = Pick<SweepRequest, 'budgets' | 'sizes' | 'rates' | 'seeds' | 'settings' | 'trainer'>;

function listsOf({ budgets = [], sizes, rates, seeds, settings }: Choices) {
  const { nEmbd, nLayer, nHead, lr } = withDefaults(settings);
  return {
    budgets: budgets.map(budgetText).join(', '),
    sizes: (sizes ?? [`${nEmbd}-${nLayer}-${nHead}`]).join(', '),
    rates: (rates ?? [lr]).map(rateText).join(', '),
    seeds: (seeds ?? [settings.seed]).join(', '),
  };
}

const sweepTexts = ({ settings, trainer }: Choices) =>
  textsOf(withSweepDefaults(settings, trainer !== undefined));

export type FileSource = Pick<OpenedFile, 'relative'> & { file: string };

export class SweepDraft extends TrainingForm {
  /** Whether Anneal's trainer runs the sweep, and not a command of the user's. */
  own = $state(true);
  only = $state<'' | 'trunk' | 'decay'>('');
  lists = $state(listsOf(SWEEP_PRESETS[0]));
  command = $state(commandTexts({}));
  uploadsCode = $state(false);
  /** The sweep file that it was filled from. */
  source = $state.raw<FileSource>();
  private opened = $state.raw<{ name: string; out: string; where: string }>();

  /** The sweep that Edit was pressed on, for as long as the form names its folder. */
  readonly edited = $derived(this.opened?.out === this.out.trim() ? this.opened : undefined);

  /** The paths of an uploaded file that lead nowhere, and that the user has not replaced. */
  readonly lostPaths = $derived.by(() => {
    const inUse = this.own ? [...this.text.data, ...this.valData, this.texts.tokenizer, this.initFrom] : [];
    return (this.source?.relative ?? []).filter(
      ({ key, path, isFound }) =>
        !isFound && (key === 'trainer.dir' ? !this.own && !this.command.dir.trim() : inUse.includes(path)),
    );
  });

  /** Each list by itself, so that a fault is shown at its field. */
  readonly parsed = $derived.by(() => {
    const { budgets, sizes, rates, seeds } = this.lists;
    const optional = (text: string, rule: typeof RATES) =>
      attempt(() => (text.trim() ? readTypedList(text, rule) : undefined));
    return {
      budgets: attempt(() => readTypedList(budgets, BUDGETS)),
      sizes: attempt(() => splitList(sizes).filter(parseSize)),
      rates: optional(rates, RATES),
      seeds: optional(seeds, SEEDS),
    };
  });

  /** All but the text and the trainer, so the plan can be drawn before those are chosen. */
  readonly grid = $derived.by(() => {
    const { budgets, sizes, rates, seeds } = this.parsed;
    const problem = budgets.problem ?? sizes.problem ?? rates.problem ?? seeds.problem;
    const lists = { budgets: budgets.value, sizes: sizes.value, rates: rates.value, seeds: seeds.value };
    const chosen = this.where.where(sizes.value);
    const where = chosen && { ...chosen, wait: undefined };
    const only = this.only || undefined;
    const request: SweepRequest = { ...this.request, ...lists, where, only, file: this.source?.file };
    const design = problem ? { problem } : attempt(() => designSweep(request, null, !this.own));
    return { request, design };
  });

  readonly sweep = $derived(
    attempt((): SweepRequest => {
      const { request } = this.grid;
      const noText = {
        data: [],
        valData: undefined,
        mix: undefined,
        field: undefined,
        encoding: undefined,
        initFrom: undefined,
      };
      if (this.lostPaths.length > 0)
        throw refusal('incomplete', 'The sweep file’s folder is not known.', 'Choose its folder.');
      if (this.own) return request;
      const trainer = trainerFrom(this.command);
      const folder = request.where && { [this.uploadsCode ? 'sync' : 'dir']: trainer.dir };
      const chosen = request.where && { ...request.where, remoteData: undefined, ...folder };
      // A sweep knows its own servers, whatever has become of their entries. Naming one is for a change of place.
      const stays = this.edited?.where === this.whereText();
      const where = stays ? folder : (chosen ?? (this.edited && { on: 'local' }));
      return { ...request, ...noText, trainer, where };
    }),
  );

  constructor(request?: SweepRequest) {
    super();
    if (request) this.fill(request);
    else this.usePreset(SWEEP_PRESETS[0]);
  }

  private whereText(): string {
    return JSON.stringify(this.where.where(Object.keys(this.where.serverOfSize)) ?? null);
  }

  /** Marks the form as it now stands as the sweep of this name. */
  edit(name: string): void {
    this.opened = { name, out: this.out, where: this.whereText() };
  }

  override applies(name: SettingName): boolean {
    return isSharedSetting(name, !this.own) && (!this.own || super.applies(name));
  }

  /** The warmup of Anneal's trainer means nothing to an external one. */
  chooseTrainer(own: boolean): void {
    if (own !== this.own) this.texts.warmup = textsOf(withSweepDefaults({}, !own)).warmup;
    this.own = own;
  }

  private presetTexts(preset: SweepPreset) {
    const texts = { ...sweepTexts(preset), engine: this.texts.engine, device: this.texts.device };
    return { texts, lists: listsOf(preset) };
  }

  matches(preset: SweepPreset): boolean {
    return (
      JSON.stringify(this.presetTexts(preset)) === JSON.stringify({ texts: this.texts, lists: this.lists })
    );
  }

  usePreset(preset: SweepPreset): void {
    Object.assign(this, this.presetTexts(preset));
  }

  useLightning(): void {
    const { settings, trainer } = TRAINER_PRESETS.lightning;
    const choices = {
      budgets: [20, 40, 80, 100],
      sizes: ['128-24-2'],
      settings,
      trainer: { ...trainer, dir: this.command.dir },
    };
    [this.texts, this.lists, this.command] = [
      sweepTexts(choices),
      listsOf(choices),
      commandTexts(choices.trainer),
    ];
  }

  override fill(request: SweepRequest): void {
    super.fill(request);
    [this.texts, this.lists, this.command] = [
      sweepTexts(request),
      listsOf(request),
      commandTexts(request.trainer ?? {}),
    ];
    this.own = !request.trainer;
    this.only = '';
    this.uploadsCode = request.where?.sync !== undefined;
  }

  override forgetInputs(): void {
    super.forgetInputs();
    this.only = '';
  }

  openOn(data: string[], { valData, mix, field }: Partial<SweepRequest> = {}): void {
    const { budgets, sizes, rates, settings } = SWEEP_PRESETS[0];
    this.fill({ data, valData, mix, field, budgets, sizes, rates, settings });
    router.go(routes.newSweep);
  }
}

/** That of New sweep. */
export const sweepDraft = new SweepDraft();
