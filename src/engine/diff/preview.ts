import type { EventId, Phase } from '../../model/graph.ts';
import { Progress } from '../../prove/progress.ts';
import type { UnappliedValue } from '../../revision/unapplied-value.ts';
import type { Clients } from '../clients/clients.ts';
import { Requests } from '../clients/requests.ts';
import { readLedger, requireManager } from '../ledger/read-ledger.ts';
import { clusterWarnings } from '../prepare/cluster-warnings.ts';
import { prepareApply, type ApplyRequest } from '../prepare/prepare-apply.ts';
import type { PreparedRun } from '../prepare/prepared-run.ts';
import type { RunGraph } from '../prepare/run-graph.ts';
import { changesOf, type PlannedChange } from './changes.ts';
import type { PreviewOptions } from './dry-run.ts';

/** A first install without hooks can damage nothing, so it gets a dry run only up to this many objects. */
const MOST_DRY_RUNS_IN_FIRST_INSTALL = 200;

export interface Preview {
  readonly prepared: PreparedRun;
  /** Each change waits for something in the step before its own. */
  readonly steps: readonly (readonly PlannedChange[])[];
  readonly unapplied: readonly UnappliedValue[];
}

export class Rejected extends Error {
  readonly changes: readonly PlannedChange[];
  readonly layout: RunGraph;
  readonly phase: Phase;

  constructor({ layout }: PreparedRun, changes: readonly PlannedChange[]) {
    super('The server would refuse this change, so nothing was changed.');
    this.changes = changes;
    this.layout = layout;
    this.phase = layout.plan.input.phase;
  }
}

/** Returns everything that `applyStack` would do, and writes nothing. */
export async function planStack(clients: Clients, request: ApplyRequest, options: PreviewOptions): Promise<Preview> {
  const requests = new Requests(clients);
  const ledger = await readLedger(requests, request.id);
  requireManager(request.id, ledger?.head, 'cli');
  const prepared = await prepareApply(requests, request, ledger);
  const warnings = [...prepared.warnings, ...(await clusterWarnings(clients, prepared))];
  return previewOf(requests, { ...prepared, warnings }, options);
}

export async function previewOf(requests: Requests, prepared: PreparedRun, options: PreviewOptions): Promise<Preview> {
  const { changes, unapplied } = await changesOf(requests, prepared, options);
  return { prepared, steps: inSteps(prepared, changes), unapplied };
}

/** Throws if the server would refuse one of the run's writes. */
export async function tryOnServer(requests: Requests, prepared: PreparedRun, options: PreviewOptions): Promise<void> {
  const isAllNew = prepared.operation === 'install' && !prepared.found.entries().some(([, live]) => live);
  const { lifecycles } = prepared.layout.plan;
  const isBulk = isAllNew && lifecycles.length > MOST_DRY_RUNS_IN_FIRST_INSTALL && !lifecycles.some(({ hook }) => hook);
  if (!isBulk) throwIfRejected({ prepared, steps: [(await changesOf(requests, prepared, options)).changes] });
}

export function rejectionsIn({ steps }: Pick<Preview, 'steps'>): PlannedChange[] {
  return steps.flat().filter(({ rejection }) => rejection !== undefined);
}

export function throwIfRejected(preview: Pick<Preview, 'prepared' | 'steps'>): void {
  const rejected = rejectionsIn(preview);
  if (rejected.length > 0) throw new Rejected(preview.prepared, rejected);
}

/** Groups changes into steps, by walking the graph as if each change took one turn and other events took none. */
function inSteps({ layout }: PreparedRun, changes: readonly PlannedChange[]): PlannedChange[][] {
  const eventOf = ({ lifecycle, action }: PlannedChange): EventId =>
    action === 'delete' ? lifecycle.removal!.deleting : lifecycle.applied;
  const byEvent = new Map(changes.map((change) => [eventOf(change), change]));
  const progress = new Progress(layout.network);
  const steps: PlannedChange[][] = [];
  for (let due = progress.dueEvents(); due.length > 0;) {
    const step: EventId[] = [];
    for (const event of due) {
      if (byEvent.has(event)) step.push(event);
      else progress.fire(event, due);
    }
    due = [];
    for (const event of step.sort((a, b) => a - b)) progress.fire(event, due);
    if (step.length > 0) steps.push(step.map((event) => byEvent.get(event)!));
  }
  return steps;
}
