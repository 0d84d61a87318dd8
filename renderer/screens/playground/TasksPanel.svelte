<!-- Scores a model on files of multiple-choice questions. -->
<script lang="ts">
  import ListChecks from '@lucide/svelte/icons/list-checks';
  import Sparkles from '@lucide/svelte/icons/sparkles';
  import X from '@lucide/svelte/icons/x';
  import type { Snippet } from 'svelte';
  import { readTypedNumber } from '../../../core/formats/typed-number.ts';
  import type { ModelEvaluation } from '../../../core/infer/tasks/evaluate-model.ts';
  import { formatRoughly } from '../../../core/system/units.ts';
  import type { ModelInfo } from '../../../core/train/describe-model.ts';
  import { shellLine } from '../../../core/train/settings/command-line.ts';
  import CommandLine from '../../components/CommandLine.svelte';
  import EmptyState from '../../components/EmptyState.svelte';
  import Field from '../../components/Field.svelte';
  import Notes from '../../components/Notes.svelte';
  import Notice from '../../components/Notice.svelte';
  import Working from '../../components/Working.svelte';
  import PickButton from '../../components/files/PickButton.svelte';
  import { call } from '../../lib/api.ts';
  import { baseName } from '../../lib/paths.ts';
  import { Task } from '../../lib/task.svelte.ts';
  import TaskScores from './TaskScores.svelte';
  import { openTasks, tasksForm } from './tasks-form.svelte.ts';

  interface Props {
    checkpoint: string;
    /** Undefined until it has been read. */
    model: ModelInfo | undefined;
    children: Snippet;
  }
  let { checkpoint, model, children }: Props = $props();

  /** Before that, the pace says little. */
  const SECONDS_TO_ESTIMATE = 3;

  const context = $derived(readTypedNumber(tasksForm.context, { whole: true }));
  const request = $derived({
    checkpoint,
    tasks: [...tasksForm.files],
    blockSize: context.value,
    encoding: tasksForm.encoding.trim() || undefined,
  });
  const command = $derived(
    shellLine([
      ...['anneal', 'eval', checkpoint, '--tasks', ...request.tasks],
      ...(request.blockSize === undefined ? [] : ['--block-size', String(request.blockSize)]),
      ...(request.encoding ? ['--encoding', request.encoding] : []),
    ]),
  );

  const scoring = new Task<
    ModelEvaluation & { checkpoint: string },
    { done: number; secondsLeft?: number }
  >();
  // The scores belong to the model and the files that gave them.
  $effect(() => {
    void command;
    return () => scoring.reset();
  });

  function score() {
    scoring.reset();
    void scoring.run(({ signal, emit }) => {
      let started: number | undefined;
      function report(done: number) {
        const seconds = (performance.now() - (started ??= performance.now())) / 1000;
        const isSettled = done > 0 && seconds > SECONDS_TO_ESTIMATE;
        emit({ done, secondsLeft: isSettled ? (seconds * (1 - done)) / done : undefined });
      }
      return call('models.evaluate', request, { signal, emit: report });
    });
  }

  const example = new Task<void>();
  const useExample = () => example.run(async () => openTasks([await call('models.exampleTask', {})]));
  const secondsLeft = $derived(scoring.event?.secondsLeft);
</script>

<div class="columns">
  {#if tasksForm.files.length === 0}
    <EmptyState
      title="Drop a task file to score this model"
      text="A task is a JSON Lines file of multiple-choice questions, each with a context, choices and an answer. The model takes the likeliest choice, as in lm-evaluation-harness."
    >
      <div class="row">
        <PickButton kind="files" label="Choose task files" onpick={openTasks} />
        <button title="200 questions on the example's fables" onclick={useExample}>
          <Sparkles size={15} />Try the example
        </button>
      </div>
      {#if example.problem}<Notice problem={example.problem} />{/if}
    </EmptyState>
  {:else}
    <section class="panel stack" aria-label="Task scores">
      <ul aria-label="Task files">
        {#each tasksForm.files as file (file)}
          <li class="row">
            <strong class="truncate">{baseName(file)}</strong>
            <span class="grow muted small truncate" title={file}>{file}</span>
            <button
              class="quiet"
              aria-label="Remove {baseName(file)}"
              onclick={() => (tasksForm.files = tasksForm.files.filter((each) => each !== file))}
            >
              <X size={14} />
            </button>
          </li>
        {/each}
      </ul>
      <div class="row">
        <button class="primary" disabled={!!context.problem} onclick={() => scoring.busy || score()}>
          <ListChecks size={14} />Score
        </button>
        <PickButton kind="files" label="Add task files" onpick={openTasks} />
      </div>
      {#if scoring.busy}
        <Working
          text={scoring.event ? 'Scoring the choices' : 'Reading the tasks'}
          detail={secondsLeft === undefined ? '' : `${formatRoughly(secondsLeft)} left`}
          fraction={scoring.event?.done}
          oncancel={() => scoring.cancel()}
        />
      {/if}
      {#if scoring.problem}<Notice problem={scoring.problem} />{/if}
      {#if scoring.result?.tasks}
        <TaskScores scores={scoring.result.tasks} checkpoint={scoring.result.checkpoint} />
        <Notes notes={scoring.result.notes.filter((note) => !model?.notes.includes(note))} />
      {/if}
    </section>
  {/if}
  <section class="panel stack" aria-label="Settings">
    {@render children()}
    <Field
      label="Context"
      help="How many tokens the model looks at. A longer question loses its start."
      placeholder="Automatic"
      problem={context.problem}
      bind:value={tasksForm.context}
    />
    <Field
      label="Encoding"
      help="Of files that are not Unicode."
      placeholder="Latin-1"
      bind:value={tasksForm.encoding}
    />
    {#if tasksForm.files.length > 0}
      <details><summary>Show the command</summary><CommandLine {command} /></details>
    {/if}
  </section>
</div>

<style>
  .columns {
    display: grid;
    flex: 1;
    grid-template-columns: minmax(0, 1fr) minmax(220px, min(30%, 320px));
    gap: var(--space-3);
  }
  ul {
    margin: 0;
    padding: 0;
  }
  li strong {
    flex: none;
    max-width: 70%;
  }
</style>
