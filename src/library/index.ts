import { randomUUID } from 'node:crypto';
import { applyRequest, renderInTime } from '../app/apply.ts';
import { checkPaths } from '../app/check.ts';
import { withClients } from '../app/connect.ts';
import { isStackName, STACK_NAME_RULE } from '../app/stack-name.ts';
import type { Clients } from '../engine/clients/clients.ts';
import { TimedOut } from '../engine/clients/deadline.ts';
import { Deadlocked, deletionsOf } from '../engine/prepare/prepared-run.ts';
import { loadInput } from '../load/input.ts';
import { fullNameOf, identityOf } from '../model/object.ts';
import { DEFAULT_TIMEOUT } from '../model/duration.ts';
import { InputError, throwIfAny } from '../model/problem.ts';
import { objectsIn, type StackId } from '../model/stack.ts';
import { findingsJson } from '../report/findings-json.ts';
import { outcomeJson } from '../report/outcome.ts';
import { refusalJson, timedOutJson } from '../report/run.ts';
import type * as Public from './public.d.ts';

export { InputError };

export const load: typeof Public.load = async (source) => {
  const { root, messages } = await loadInput({
    ...source,
    namespace: source.namespace ?? 'default',
    follow: true,
  });
  throwIfAny(messages.problems);
  return {
    objects: objectsIn([root]).map((object) => ({
      object: identityOf(object),
      ...object.origin,
      manifest: object.body,
    })),
    unread: messages.unread.map(({ code, message, object, origin }) => {
      return { code, message, object: object && identityOf(object), ...origin };
    }),
  };
};

export const check: typeof Public.check = async (source, { as, phase, against, snapshot } = {}) => {
  const options = {
    ...inputOf(source),
    namespace: source.namespace ?? 'default',
    phase,
    against,
    snapshot,
    wait: true,
  };
  return findingsJson(await checkPaths(source.paths, { ...options, as: as && { name: as } })) as Public.CheckReport;
};

export const apply: typeof Public.apply = (name, source, options = {}) =>
  withClients({ ...options, namespace: source.namespace }, async (clients, namespace) => {
    if (!isStackName(name)) throw new InputError(STACK_NAME_RULE);
    const report = await deploy(clients, { namespace, name }, source, options).catch((error) => {
      if (error instanceof TimedOut) return timedOutJson({ namespace, name }, error);
      if (error instanceof Deadlocked) return { result: 'refused', findings: refusalJson(error) };
      throw error;
    });
    return report as Public.ApplyReport;
  });

async function deploy(
  clients: Clients,
  id: StackId,
  source: Public.Source,
  options: Public.ApplyOptions,
): Promise<object> {
  const { timeout = DEFAULT_TIMEOUT, signal, adopt, allowEmpty, allowDelete, rotate, follow = false } = options;
  const { forceConflicts, requireVerified, skipDryRun, yes, onEvent } = options;
  const deadline = { timeout, startedAt: clients.clock.now(), signal };
  const input = { ...inputOf(source), paths: source.paths, namespace: id.namespace, release: id.name, follow };
  const rendered = await renderInTime(clients, id, input, {
    ...deadline,
    order: 'declared',
    adopt,
    allowEmpty,
    allowDelete,
    rotate,
    reuseValues: options.reuseValues,
  });
  for (const message of rendered.warnings) onEvent?.({ type: 'note', message });
  const { outcome, notes } = await applyRequest(clients, rendered, {
    ...deadline,
    forceConflicts,
    requireVerified,
    skipDryRun,
    holder: randomUUID(),
    onEvent: ({ type, object, message }) => onEvent?.({ type, object: object && identityOf(object), message }),
    approve(prepared) {
      const [first] = yes ? [] : deletionsOf(prepared);
      if (first) throw new InputError(`This run would delete ${fullNameOf(first)}. Pass \`yes\` to allow that.`);
      for (const { message } of prepared.warnings) onEvent?.({ type: 'note', message });
    },
  });
  return { ...outcomeJson(outcome), notes };
}

function inputOf({
  rules,
  root,
  values,
  set,
}: Public.Source): Pick<Public.Source, 'rules' | 'root' | 'values' | 'set'> {
  return { rules, root, values, set };
}
