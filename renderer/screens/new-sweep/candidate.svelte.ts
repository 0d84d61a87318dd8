/** For “Is this data worth it?”: which path of the text is on trial. It keeps the trunk's and the decay's shares in step. */
import { candidateMixes } from '../../../core/sweep/design/questions.ts';
import { parseShare } from '../../../core/train/settings/shares.ts';
import type { TrainingForm } from '../../components/training/form.svelte.ts';
import { call } from '../../lib/api.ts';
import { Task } from '../../lib/task.svelte.ts';
import { sharesOf, type ChangeTexts } from './change-texts.ts';
import type { VariantTexts } from './variant-texts.ts';

type Form = TrainingForm & { own: boolean; question?: string; trunkPaths: string[]; variants: VariantTexts };

export class Candidate {
  path = $state('');
  private readonly form: Form;
  /** The decay that tries it, wherever the user moves that. */
  private trial = $state.raw<ChangeTexts>();
  /** The paths that the shares were filled in for, and the shares that the form had before. */
  private filled: { paths: string; before: Record<string, string> } | undefined;
  private readonly measuring = new Task<number[]>();

  constructor(form: Form) {
    this.form = form;
  }

  get isWanted(): boolean {
    return this.form.question === 'data' && this.form.variants.decay.some((decay) => decay === this.trial);
  }

  /** Whether its decay would only repeat the control. */
  get isMissing(): boolean {
    if (!this.isWanted) return false;
    const { data, settings } = this.trial as ChangeTexts;
    return this.measuring.busy || (this.form.trunkPaths.length < 2 && data.length + settings.length === 0);
  }

  /** With `path`, the form's shares are filled in for it already. */
  start(path = ''): void {
    const { own, variants, trunkPaths } = this.form;
    if (!own) return;
    this.trial =
      variants.decay.find(({ shares }) => parseShare(shares[path] ?? '') > 0) ?? variants.decay.at(1);
    this.path = path;
    this.filled = path ? { paths: JSON.stringify(trunkPaths), before: {} } : undefined;
  }

  /** Shares that the user has edited stay until the paths change. A new candidate is the last path. */
  followText(): void {
    const paths = this.form.trunkPaths;
    if (!this.isWanted || this.filled?.paths === JSON.stringify(paths)) return;
    if (paths.length < 2) this.leave();
    else void this.choose(paths.includes(this.path) ? this.path : (paths.at(-1) as string));
  }

  async choose(path: string): Promise<void> {
    const { form } = this;
    const paths = [...form.trunkPaths];
    const before = this.filled?.before ?? { ...form.shares };
    this.path = path;
    this.filled = { paths: JSON.stringify(paths), before };
    const weights = await this.measuring.run(({ signal }) => this.weights(paths, before, signal));
    if (!weights || !this.isWanted) return;
    const { trunk, decay } = candidateMixes(weights, paths.indexOf(path));
    form.shares = sharesOf(paths, trunk);
    (this.trial as ChangeTexts).shares = sharesOf(paths, decay);
  }

  /** The usual paths keep the shares that were typed for them, or else mix by size, where that can be told. */
  private async weights(
    paths: string[],
    typed: Record<string, string>,
    signal: AbortSignal,
  ): Promise<number[]> {
    const shares = paths.map((path) => (path === this.path ? 0 : parseShare(typed[path] ?? '')));
    if (shares.every((share) => share >= 0)) return shares;
    const equal = paths.map(() => 1);
    if (paths.length === 2 || this.form.where.readsThere) return equal;
    const sizeOf = async (path: string) =>
      (await call('text.overview', { ...this.form.text, data: [path] }, { signal })).bytes;
    // The plan says what is wrong with a path that cannot be read.
    return Promise.all(paths.map(sizeOf)).catch(() => equal);
  }

  /** Gives the text its earlier shares again. */
  leave(): void {
    if (this.filled) this.form.shares = this.filled.before;
    this.forget();
  }

  forget(): void {
    this.measuring.cancel();
    this.path = '';
    this.filled = undefined;
  }
}
