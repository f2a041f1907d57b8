import { A_GUESS, type Reason } from '../../model/graph.ts';
import { textAt } from '../../model/json.ts';
import { anyOf } from '../../model/need.ts';
import { nameOf } from '../../model/object.ts';
import { startsPodsNow, type Workload } from '../../model/workload.ts';
import type { NeedsBuilder } from '../builder/needs-builder.ts';
import { containerRuns, type ContainerRun } from '../containers/container-runs.ts';
import { MIGRATION_TOOLS, useOf, type MigrationTool } from '../containers/migration-tools.ts';

/** A container that cannot succeed while migrations are pending needs a workload that runs them. */
export function migrationNeeds(builder: NeedsBuilder): void {
  const workloads = builder.index.workloads.filter((one) => startsPodsNow(one) && !builder.isLeaving(one.object));
  for (const workload of workloads) {
    for (const run of containerRuns(builder.index, workload).filter(({ mustSucceed }) => mustSucceed)) {
      const required = run.calls().filter(({ isRequired }) => isRequired);
      const tool = MIGRATION_TOOLS.find((one) => required.some((call) => useOf(one, call) === 'checks'));
      if (tool) addNeed(builder, workloads, workload, run, tool);
    }
  }
}

/** The migrations are in the image, so only a workload of the same namespace and image repository counts. */
function addNeed(
  builder: NeedsBuilder,
  workloads: readonly Workload[],
  waiter: Workload,
  { image, commandPath, path }: ContainerRun,
  tool: MigrationTool,
): void {
  const subject = waiter.object;
  const peers = workloads
    .filter(({ object }) => object.cluster === subject.cluster && object.home === subject.home)
    .map((workload) => {
      const runs = containerRuns(builder.index, workload).filter(
        (run) => repositoryOf(run.image) === repositoryOf(image),
      );
      const uses = runs.flatMap((run) => run.calls().flatMap((call) => useOf(tool, call) ?? []));
      const isSwitchedOn = runs.some((run) => tool.switches?.some((name) => run.environment().variables.get(name)));
      // A Job that runs some other program of the image may migrate too.
      const mayMigrate = workload.runs === 'task' && runs.length > 0 && uses.length === 0;
      return { object: workload.object, migrates: isSwitchedOn || uses.includes('migrates'), mayMigrate };
    });
  const migrator = peers.find(({ migrates }) => migrates)?.object;
  const targets = peers.filter(({ migrates, mayMigrate }) => migrates || mayMigrate).map(({ object }) => object);
  if (!migrator || targets.includes(subject)) return;

  const former = builder.formerOf(subject);
  if (former && textAt(former.body, ...path, 'image') === image) return;
  const because = `Its container cannot succeed while ${tool.title} has migrations pending, and ${nameOf(migrator)} runs them.`;
  const known: Reason = { kind: 'need', because, imposedBy: 'author', at: { object: subject, path: commandPath } };
  const guess = {
    claim: `The image of ${nameOf(subject)} is taken to bring a new migration.`,
    settle: 'If this update has none, nothing needs doing.',
  };
  const wasMigrated = peers.some(
    ({ object }) => (object === subject || targets.includes(object)) && builder.formerOf(object),
  );
  const reason = wasMigrated ? { ...known, imposedBy: A_GUESS, guess } : known;
  // The migrator may go on to wait for other things, so it need only have pods.
  builder.need({ subject, to: 'ready', role: 'pods', ...anyOf(targets, 'admitted'), survives: true, reason });
}

function repositoryOf(image: string): string {
  return image.replace(/[:@][^/]*$/, '');
}
