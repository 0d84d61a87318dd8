/** The sweep form's content. It outlives the screen and a reload, so that looking elsewhere loses nothing. */
import { AXES, rateText } from '../../../core/sweep/design/axes.ts';
import { designSweep } from '../../../core/sweep/design/design.ts';
import { isSharedSetting, withSweepDefaults } from '../../../core/sweep/design/shared-settings.ts';
import { FROM_RUN, isVariable, keyOf } from '../../../core/sweep/design/keys.ts';
import { SWEEP_PRESETS, TRAINER_PRESETS, type SweepPreset } from '../../../core/sweep/design/presets.ts';
import { QUESTIONS, type QuestionId } from '../../../core/sweep/design/questions.ts';
import type { SweepRequest } from '../../../core/sweep/design/schema.ts';
import { distinctValues } from '../../../core/sweep/design/vary.ts';
import type { OpenedFile } from '../../../core/sweep/dropped-file.ts';
import { refusal } from '../../../core/system/errors.ts';
import { INHERITED_SETTINGS, withDefaults, type SettingName } from '../../../core/train/settings/settings.ts';
import { textsOf, TrainingForm } from '../../components/training/form.svelte.ts';
import { attempt } from '../../lib/attempt.ts';
import { router, routes } from '../../lib/router.svelte.ts';
import { Candidate } from './candidate.svelte.ts';
import { commandTexts, trainerFrom, wholeCount } from './command-texts.ts';
import {
  axesOf,
  listedSettings,
  listsOf,
  readLists,
  sweepTexts,
  type Choices,
  type List,
} from './grid-texts.ts';
import { readSavedDraft, savedParts, type SavedDraft } from './saved-draft.ts';
import { noVariants, readVariants, variantTexts } from './variant-texts.ts';

/** A checkpoint that is the trunk is past its warmup, and each budget off it is all decay. */
const OF_NEW_TRUNK: SettingName[] = ['decayRatio', 'minDecay', 'warmup', 'newSchedule'];

export type FileSource = Pick<OpenedFile, 'relative'> & { file: string };

export class SweepDraft extends TrainingForm {
  /** Whether Anneal's trainer runs the sweep, and not a command of the user's. */
  own = $state(true);
  only = $state<'' | 'trunk' | 'decay'>('');
  lists = $state(listsOf(SWEEP_PRESETS[0]));
  command = $state(commandTexts({}));
  uploadsCode = $state(false);
  /** For each job of the command, as typed. Blank for one. */
  gpus = $state('');
  nodes = $state('');
  variants = $state(noVariants());
  tasks = $state<string[]>([]);
  /** Whether the decays leave `initFrom` itself, and not new trunks that start from it. */
  isTrunk = $state(false);
  /** The one that it was last filled from. */
  private asked = $state<QuestionId>();
  /** The variants of the trainer that is not chosen, since those of one mean nothing to the other. */
  private setAside: { variants: SweepDraft['variants']; asked?: QuestionId } = { variants: noVariants() };
  readonly candidate: Candidate = new Candidate(this);
  /** The sweep file that it was filled from. */
  source = $state.raw<FileSource>();
  private opened = $state.raw<{ name: string; out: string; where: string }>();

  /** The sweep that Edit was pressed on, for as long as the form names its folder. */
  readonly edited = $derived(this.opened?.out === this.out.trim() ? this.opened : undefined);

  /** The paths of an uploaded file that lead nowhere, and that the user has not replaced. */
  readonly lostPaths = $derived.by(() => {
    const { vary, decay, stage } = this.variants;
    const ofVariants = [
      ...vary.flatMap(({ paths }) => paths),
      ...[...decay, ...stage].flatMap(({ data, valData }) => [data, valData]),
    ];
    const inUse = this.own
      ? [this.text.data, this.valData, this.texts.tokenizer, this.initFrom, this.tasks, ...ofVariants].flat()
      : [];
    return (this.source?.relative ?? []).filter(
      ({ key, path, isFound }) =>
        !isFound && (key === 'trainer.dir' ? !this.own && !this.command.dir.trim() : inUse.includes(path)),
    );
  });

  /** It goes once the user has removed what it compares. */
  readonly question = $derived.by(() => {
    const { asked, variants } = this;
    const list = asked === 'data' ? variants.decay : asked === 'recipe' ? variants.recipe : undefined;
    return list && list.length < 2 ? undefined : asked;
  });

  readonly branchesOff = $derived(this.own && this.initFrom !== '' && this.isTrunk);

  /** The paths that the shares of a decay or a stage are of, unless it has its own. */
  readonly trunkPaths: string[] = $derived(
    this.variants.vary.find(({ key }) => key === 'data')?.paths.at(0) ??
      (this.where.readsThere ? this.where.remoteData : this.data),
  );

  readonly parsed = $derived(readLists(this.lists, (list) => this.isListUsed(list)));

  readonly compared = $derived.by(() => {
    const listed = listedSettings(this.parsed);
    return readVariants(this.variants, { external: !this.own, trunkPaths: this.trunkPaths, listed });
  });

  private readonly axes = $derived.by(() => {
    const ofRecipes = this.variants.recipe.flatMap(({ settings }) => settings.map(({ name }) => name));
    return axesOf(this.parsed, this.settings, ofRecipes);
  });

  private readonly trainer = $derived(attempt(() => (this.own ? undefined : trainerFrom(this.command))));

  /** All but the text and the trainer, so the plan can be drawn before those are chosen. */
  readonly grid = $derived.by(() => {
    const { budgets, sizes, rates, seeds } = this.parsed;
    const problem =
      budgets.problem ?? sizes.problem ?? rates.problem ?? seeds.problem ?? this.compared.problem;
    const chosen = this.where.where(sizes.value);
    const request: SweepRequest = {
      ...{ ...this.request, ...this.axes, ...this.compared.variants },
      ...(this.branchesOff && { initFrom: undefined, branchFrom: this.initFrom }),
      tasks: this.own && this.tasks.length > 0 ? [...this.tasks] : undefined,
      trainer: this.trainer.value,
      where: chosen && { ...chosen, wait: undefined },
      only: this.only || undefined,
      file: this.source?.file,
    };
    // Only the commands tell whether a variable shares the trunk.
    const known = Object.entries(request.vary ?? {}).filter(
      ([key]) => !isVariable(key, this.trainer.problem),
    );
    const settings = { ...(this.own && this.parent.result?.inherited), ...request.settings };
    const drawn = { ...request, settings, vary: Object.fromEntries(known) };
    const design = problem ? { problem } : attempt(() => designSweep(drawn, null, !this.own));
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
      if (this.candidate.isMissing)
        throw refusal('incomplete', 'Add the candidate beside the usual text.', 'Add it under “Text”.');
      if (this.own) return request;
      const trainer = trainerFrom(this.command);
      const folder = request.where && { [this.uploadsCode ? 'sync' : 'dir']: trainer.dir };
      const chosen = request.where && { ...request.where, remoteData: undefined, ...folder };
      // A sweep knows its own servers, whatever has become of their entries. Naming one is for a change of place.
      const stays = this.edited?.where === this.whereText();
      const where = stays ? folder : (chosen ?? (this.edited && { on: 'local' }));
      // A sweep keeps what a request leaves out, so a field that was emptied says one.
      const count = (text: string, label: string) =>
        text.trim() ? wholeCount(text, label) : this.edited && 1;
      const allocation = { gpus: count(this.gpus, 'GPUs for each job'), nodes: count(this.nodes, 'Nodes') };
      return { ...request, ...noText, trainer, where, ...allocation };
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

  isVaried(name: SettingName): boolean {
    return this.variants.vary.some(({ key }) => key.trim() === keyOf(name));
  }

  isListUsed(list: List): boolean {
    if (list === 'sizes') return !(this.own && this.initFrom);
    return !AXES.some((axis) => axis.list === list && this.isVaried(axis.varies[0]));
  }

  override applies(name: SettingName): boolean {
    if (!isSharedSetting(name, !this.own) || this.isVaried(name)) return false;
    if (!this.own) return true;
    if (this.branchesOff && OF_NEW_TRUNK.includes(name)) return false;
    const { recipe, stage } = this.variants;
    const differs = (choice: SettingName) =>
      this.isVaried(choice) ||
      [...recipe, ...stage].some(({ settings }) => settings.some((row) => row.name === choice));
    return (
      super.applies(name) ||
      (name === 'momentum' && differs('optimizer')) ||
      (name === 'nKvHead' && differs('arch'))
    );
  }

  /** The warmup of Anneal's trainer means nothing to an external one. */
  chooseTrainer(own: boolean): void {
    if (own === this.own) return;
    this.texts.warmup = textsOf(withSweepDefaults({}, !own)).warmup;
    const { variants, asked } = this;
    Object.assign(this, { own, asked: undefined }, this.setAside);
    this.setAside = { variants, asked };
  }

  addTasks(files: string[]): void {
    this.tasks = distinctValues([...this.tasks, ...files]);
  }

  /** What the checkpoint and its run can give is left to them. */
  chooseCheckpoint(checkpoint: string): void {
    this.startFrom(checkpoint);
    this.isTrunk = true;
    for (const name of [...INHERITED_SETTINGS, ...FROM_RUN]) this.texts[name] = '';
    this.lists.rates = '';
  }

  /** It replaces what the form compares. The text, the stages and the tasks stay. `planned` is the plan's rate. */
  ask(id: QuestionId, planned?: number): void {
    const { design, around } = QUESTIONS[id];
    const isNewModel = this.own && !this.initFrom;
    const lr = this.parsed.rates.value?.at(0) ?? planned ?? withDefaults({}).lr;
    const compared = isNewModel ? design : { ...around({ lr, external: !this.own }), settings: {} };
    if (this.own) this.candidate.leave();
    if (isNewModel) Object.assign(this, this.designTexts(design));
    else {
      const { rates, seeds } = listsOf(compared);
      const first = this.parsed.rates.value ? rateText(lr) : '';
      Object.assign(this.lists, { seeds, rates: compared.rates ? rates : first });
    }
    const variants = variantTexts({ ...compared, data: [] }, this.trunkPaths);
    this.variants = { ...variants, stage: this.variants.stage };
    if (Object.values(QUESTIONS).some(({ name }) => name === this.name)) this.name = '';
    this.asked = id;
    if (id === 'data') this.candidate.start();
  }

  /** `request` is what the API gave for that question. */
  openExample(id: QuestionId, request: SweepRequest): void {
    this.fill(request);
    this.asked = id;
    if (id === 'data') this.candidate.start(request.data.at(-1));
  }

  /** A design says what to train, not where. */
  private designTexts(design: Choices) {
    const texts = { ...sweepTexts(design), engine: this.texts.engine, device: this.texts.device };
    return { texts, lists: listsOf(design) };
  }

  /** A preset scales a comparison up or down, and leaves it its seeds. */
  private presetTexts(preset: SweepPreset) {
    const { texts, lists } = this.designTexts(preset);
    return { texts, lists: this.compares ? { ...lists, seeds: this.lists.seeds } : lists };
  }

  private get compares(): boolean {
    const { vary, recipe, decay } = this.variants;
    return vary.length + recipe.length + decay.length > 0;
  }

  matches(preset: SweepPreset): boolean {
    return (
      JSON.stringify(this.presetTexts(preset)) === JSON.stringify({ texts: this.texts, lists: this.lists })
    );
  }

  usePreset(preset: SweepPreset): void {
    Object.assign(this, this.presetTexts(preset));
    if (this.asked === 'length' || this.asked === 'rate') this.asked = undefined;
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
    super.fill({ ...request, initFrom: request.initFrom ?? request.branchFrom });
    [this.texts, this.lists, this.command] = [
      sweepTexts(request),
      listsOf(request),
      commandTexts(request.trainer ?? {}),
    ];
    const varied = request.vary?.data?.at(0);
    const paths = varied ? [varied].flat().map(String) : (request.where?.remoteData ?? request.data);
    this.variants = variantTexts(request, paths);
    this.tasks = [...(request.tasks ?? [])];
    this.isTrunk = request.branchFrom !== undefined;
    this.asked = undefined;
    this.candidate.forget();
    this.own = !request.trainer;
    this.only = '';
    [this.gpus, this.nodes] = [String(request.gpus ?? ''), String(request.nodes ?? '')];
    this.uploadsCode = request.where?.sync !== undefined;
  }

  override forgetInputs(): void {
    super.forgetInputs();
    this.candidate.forget();
    Object.assign(this, { only: '', variants: noVariants(), tasks: [], asked: undefined });
  }

  saved(): SavedDraft {
    return { ...savedParts(this), candidate: this.candidate.path };
  }

  restore({ texts, where, initFrom = '', candidate, ...parts }: SavedDraft): void {
    Object.assign(this, parts);
    Object.assign(this.texts, texts);
    Object.assign(this.where, where);
    this.startFrom(initFrom);
    if (this.asked === 'data') this.candidate.start(candidate);
  }

  openOn(data: string[], { valData, mix, field }: Partial<SweepRequest> = {}): void {
    const { budgets, sizes, rates, settings } = SWEEP_PRESETS[0];
    this.fill({ data, valData, mix, field, budgets, sizes, rates, settings });
    router.go(routes.newSweep);
  }
}

/** That of New sweep. */
export const sweepDraft = new SweepDraft();

const SAVED = 'sweep-draft';
sweepDraft.restore(readSavedDraft(localStorage.getItem(SAVED)));
$effect.root(() => {
  // A full storage must not stop the form.
  $effect(() => void attempt(() => localStorage.setItem(SAVED, JSON.stringify(sweepDraft.saved()))));
});
