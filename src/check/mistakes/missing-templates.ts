// Finds the entries of a PodCliqueSet's resourceSharing whose template is neither in the set nor in the input.
import { isCliqueSet } from '../../cliques/model/labels.ts';
import { inlineTemplatesOf, sharingOf, type Sharing } from '../../cliques/model/sharing.ts';
import { originOf, type KubeObject } from '../../model/object.ts';
import { nearestTo } from '../../model/spelling.ts';
import { objectsIn } from '../../model/stack.ts';
import { CLAIM_TEMPLATE } from '../../needs/kubernetes/shared-devices.ts';
import { ONLY_THESE_FILES, treesOf, type LoadedTree, type Mistake, type LoadedRevision } from './mistake.ts';

export function missingTemplates(tree: LoadedTree, now: LoadedRevision, before: LoadedRevision | undefined): Mistake[] {
  const sets = objectsIn([tree.root]).filter(isCliqueSet);
  if (sets.length === 0 || tree.snapshot) return [];
  const objectsOf = (trees: readonly LoadedTree[]): KubeObject[] => objectsIn(trees.map(({ root }) => root));
  const templates = objectsOf([tree, ...now.all]).filter(({ type }) => type === CLAIM_TEMPLATE);
  const formerSets = objectsOf(treesOf(before)).filter(isCliqueSet);

  return sets.flatMap((object) =>
    sharingOf(object.body).flatMap((entry): Mistake | [] => {
      const { name, namespace, inline, path } = entry;
      const nearby = templates.filter(({ home }) => home === (namespace ?? object.home));
      const names = [...nearby, ...(namespace ? [] : inlineTemplatesOf(object.body))].map((one) => one.name);
      if (inline || !name || names.includes(name)) return [];
      const meant = nearestTo(name, names, 2);
      // An entry that names a namespace says that its template is someone else's.
      if (namespace && !meant) return [];
      const isAlike = (other: Sharing): boolean =>
        !other.inline && other.name === name && other.namespace === namespace;
      const wasThere = formerSets.some(({ key, body }) => key === object.key && sharingOf(body).some(isAlike));
      const what = `${namespace ? `${namespace}/` : ''}${name}`;
      return {
        code: 'missing-template',
        object,
        outcome: 'cannot start',
        cause: `its resourceSharing names the template ${what}, which is neither in the set nor in the input`,
        origin: originOf({ object, path }),
        because: 'A pod is made only once its claims exist.',
        guess: ONLY_THESE_FILES,
        help: meant ? `did you mean ${meant}?` : 'add it to resourceClaimTemplates, or add that ResourceClaimTemplate.',
        signature: `needs ${CLAIM_TEMPLATE}/${what}`,
        wasThere,
      };
    }),
  );
}
