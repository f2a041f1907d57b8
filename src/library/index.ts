import { randomUUID } from 'node:crypto';
import { reviewed } from '../cli/commands/check.ts';
import { DEFAULT_TIMEOUT, stackName } from '../cli/define-stack.ts';
import { outcomeJson } from '../cli/stack/conduct.ts';
import { requestFor } from '../cli/stack/request.ts';
import { atSite } from '../cli/stack/site.ts';
import { applyStack, type Options } from '../engine/operations.ts';
import { Deadlocked, deletionsOf } from '../engine/prepare/prepared.ts';
import { tryOnServer } from '../engine/preview/preview.ts';
import { Requests } from '../engine/requests.ts';
import { loadInput } from '../load/input.ts';
import { fullNameOf, identityOf } from '../model/object.ts';
import { InputError, throwIfAny } from '../model/problem.ts';
import { allStacks } from '../model/stack.ts';
import { findingsJson } from '../report/findings-json.ts';
import { refusalJson } from '../report/run.ts';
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

export const apply: typeof Public.apply = async (name, source, options = {}) => {
  const { timeout = DEFAULT_TIMEOUT, signal, forceConflicts, yes, onEvent } = options;
  const allowDelete = options.allowDelete?.slice();
  const flags = { ...options, ...flagsOf(source), allowDelete, filename: [...source.paths] };
  return atSite(flags, async (site, namespace) => {
    const id = { namespace, name: stackName(name) };
    const { request } = await requestFor(site, id, { ...flags, order: 'declared', format: 'json' });
    const run: Options = {
      ...{ timeout, signal, forceConflicts, holder: randomUUID() },
      onEvent: ({ type, object, message }) => onEvent?.({ type, object: object && identityOf(object), message }),
      async approve(prepared) {
        const [doomed] = yes ? [] : deletionsOf(prepared);
        if (doomed) throw new InputError(`This run would delete ${fullNameOf(doomed)}. Pass \`yes\` to allow that.`);
        await tryOnServer(new Requests(site, { signal }), prepared, run);
      },
    };
    const report = await applyStack(site, request, run).then(outcomeJson, (error) => {
      if (!(error instanceof Deadlocked)) throw error;
      return { result: 'refused', findings: refusalJson(error) };
    });
    return report as Public.ApplyReport;
  });
};

type SourceFlags = Pick<Public.Source, 'namespace' | 'root'> & Partial<Record<'rules' | 'values' | 'set', string[]>>;

function flagsOf({ namespace, root, rules, values, set }: Public.Source): SourceFlags {
  return { namespace, root, rules: rules?.slice(), values: values?.slice(), set: set?.slice() };
}
