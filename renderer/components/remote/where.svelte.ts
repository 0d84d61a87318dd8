/** A form's choice of where its job runs. */
import { readTypedNumber } from '../../../core/formats/typed-number.ts';
import type { Where } from '../../../core/launch/spec/where.ts';

/** Values of `place`. Any other is `named(server)`. */
export const HERE = '';
export const AUTO = 'auto';
export const BY_SIZE = 'sizes';
export const named = (server: string): string => `server ${server}`;

/** Stands for a mistyped GPU in a request, so that the request is refused and the job takes no other GPU. */
const NO_SUCH_GPU = -1;

export class WhereForm {
  place = $state(HERE);
  /** As typed. Blank for the best. */
  gpu = $state('');
  wait = $state(true);
  noData = $state(false);
  /** Whether the text lies on the server, and its paths there, one a line. */
  textThere = $state(false);
  paths = $state('');
  serverOfSize = $state<Record<string, string>>({});

  readonly isRemote = $derived(this.place !== HERE);
  readonly server = $derived(
    this.place.startsWith(named('')) ? this.place.slice(named('').length) : undefined,
  );
  /** Undefined for the best free GPU. */
  private readonly gpuIndex = $derived.by(() => {
    const { value, problem } = readTypedNumber(this.server === undefined ? '' : this.gpu, { whole: true });
    return problem || (value ?? 0) < 0 ? NO_SUCH_GPU : value;
  });
  readonly gpuProblem = $derived(
    this.gpuIndex === NO_SUCH_GPU ? 'Type the index of one GPU, such as 0. A job takes one GPU.' : undefined,
  );
  readonly readsThere = $derived(this.isRemote && this.textThere);
  readonly remoteData = $derived(
    this.readsThere ? this.paths.split('\n').flatMap((line) => line.trim() || []) : [],
  );

  /** An index belongs to one server, and another may not show the field at all. */
  choosePlace(place: string): void {
    Object.assign(this, { place, gpu: '' });
  }

  /** Undefined for this machine. `sizes` are a sweep's. */
  where(sizes: string[] = []): Where | undefined {
    if (!this.isRemote) return undefined;
    const pairs = sizes.flatMap((size) =>
      this.serverOfSize[size] ? `${size}=${this.serverOfSize[size]}` : [],
    );
    const on = this.place === BY_SIZE ? pairs.join(',') || AUTO : (this.server ?? AUTO);
    return {
      // To --on, "local" means the queue of this machine, and not a server of that name.
      ...(on === 'local' ? { server: on } : { on }),
      gpu: this.gpuIndex,
      wait: this.wait || undefined,
      noData: this.noData || undefined,
      remoteData: this.readsThere ? this.remoteData : undefined,
    };
  }

  fill({ on, server = on, gpu, noData = false, remoteData = [] }: Where = { on: 'local' }): void {
    const pairs = on?.split(',').map((pair) => pair.split('=')) ?? [];
    const bySize = pairs.length > 0 && pairs.every((pair) => pair.length === 2);
    this.place = on === 'local' ? HERE : bySize ? BY_SIZE : !server || server === AUTO ? AUTO : named(server);
    this.serverOfSize = bySize ? (Object.fromEntries(pairs) as Record<string, string>) : {};
    Object.assign(this, {
      gpu: String(gpu ?? ''),
      noData,
      textThere: remoteData.length > 0,
      paths: remoteData.join('\n'),
    });
  }
}
