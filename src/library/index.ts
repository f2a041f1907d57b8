import { randomUUID } from 'node:crypto';
import { atSite } from '../app/connect.ts';
import { requestFromSource } from '../app/request.ts';
import { reviewed } from '../cli/commands/check.ts';
import { DEFAULT_TIMEOUT, stackName } from '../cli/options/stack.ts';
import { outcomeJson } from '../cli/terminal/run-operation.ts';
import { TimedOut, withDeadline } from '../engine/deadline.ts';
import { maskedNotes } from '../engine/masker.ts';
import { applyStack, type Options } from '../engine/operations.ts';
import { Deadlocked, deletionsOf } from '../engine/prepare/prepared.ts';
import { tryOnServer } from '../engine/preview/preview.ts';
import { Requests } from '../engine/requests.ts';
import type { Site } from '../engine/site.ts';
import { loadInput } from '../load/input.ts';
import { fullNameOf, identityOf } from '../model/object.ts';
import { InputError, throwIfAny } from '../model/problem.ts';
import { allStacks, type StackId } from '../model/stack.ts';
import { findingsJson } from '../report/findings-json.ts';
import { refusalJson, timedOutJson } from '../report/run.ts';
import type * as Public from './public.d.ts';

export { InputError };

export const load: typeof Public.load = async (source) => {
  const { root, remarks } = await loadInput({ ...source, namespace: source.namespace ?? 'default', follow: true });
  throwIfAny(remarks.problems);
  return {
    objects: allStacks([root])
      .flatMap(({ objects }) => objects)
      .map((object) => ({ object: identityOf(object), ...object.origin, manifest: object.body })),
    unread: remarks.unread.map(({ code, message, object, origin }) => {
      return { code, message, object: object && identityOf(object), ...origin };
    }),
  };
};

export const check: typeof Public.check = async (source, { as, phase, against } = {}) => {
  const flags = { ...flagsOf(source), namespace: source.namespace ?? 'default', phase, against, wait: true };
  return findingsJson(await reviewed([...source.paths], { ...flags, as: as && { name: as } })) as Public.CheckReport;
};

export const apply: typeof Public.apply = (name, source, options = {}) =>
  atSite({ ...options, namespace: source.namespace }, async (site, namespace) => {
    const report = await deploy(site, { namespace, name: stackName(name) }, source, options).catch((error) => {
      if (error instanceof TimedOut) return timedOutJson({ namespace, name }, error);
      if (error instanceof Deadlocked) return { result: 'refused', findings: refusalJson(error) };
      throw error;
    });
    return report as Public.ApplyReport;
  });

async function deploy(site: Site, id: StackId, source: Public.Source, options: Public.ApplyOptions): Promise<object> {
  const { timeout = DEFAULT_TIMEOUT, forceConflicts, skipDryRun, yes, onEvent, follow = false } = options;
  const { adopt, allowEmpty, allowDelete, rotate } = options;
  const deadline = { timeout, startedAt: site.clock.now(), signal: options.signal };
  const input = { ...flagsOf(source), paths: source.paths, namespace: id.namespace, release: id.name, follow };
  const { request, warnings, notes } = await withDeadline(site.clock, deadline, (signal) =>
    requestFromSource(site, id, input, { order: 'declared', adopt, allowEmpty, allowDelete, rotate, signal }),
  );
  for (const message of warnings) onEvent?.({ type: 'note', message });
  const run: Options = {
    ...{ ...deadline, forceConflicts, failEarly: true, holder: randomUUID() },
    onEvent: ({ type, object, message }) => onEvent?.({ type, object: object && identityOf(object), message }),
    async approve(prepared, signal) {
      const [doomed] = yes ? [] : deletionsOf(prepared);
      if (doomed) throw new InputError(`This run would delete ${fullNameOf(doomed)}. Pass \`yes\` to allow that.`);
      for (const { message } of prepared.warnings) onEvent?.({ type: 'note', message });
      if (!skipDryRun) await tryOnServer(new Requests(site, { signal }), prepared, run);
    },
  };
  const outcome = await applyStack(site, request, run);
  const shown = notes && outcome.result === 'ready' ? maskedNotes(outcome.prepared, notes) : undefined;
  return { ...outcomeJson(outcome), notes: shown };
}

type SourceFlags = Pick<Public.Source, 'namespace' | 'root'> & Partial<Record<'rules' | 'values' | 'set', string[]>>;

function flagsOf({ namespace, root, rules, values, set }: Public.Source): SourceFlags {
  return { namespace, root, rules: rules?.slice(), values: values?.slice(), set: set?.slice() };
}
