// Finds the unread sources that the deployer could not read either.
import { APPLICATION_SET, HELM_RELEASE, isOwner } from '../../kube/gitops-types.ts';
import { place } from '../../kube/placement.ts';
import type { Defect } from '../../model/defect.ts';
import type { Guess } from '../../model/graph.ts';
import { pathOfText, toJsonText, valueAt } from '../../model/json.ts';
import type { Note } from '../../model/need.ts';
import { originOf, type KubeObject } from '../../model/object.ts';
import { allStacks } from '../../model/stack.ts';
import {
  hiddenBefore,
  ONLY_THESE_FILES,
  treesOf,
  whollyUnread,
  type LoadedTree,
  type Mistake,
  type LoadedRevision,
} from './mistake.ts';

const GUESSES = {
  values: {
    claim: 'It was rendered without values that are encrypted or not in the input.',
    settle: 'Add the ConfigMap or the Secret that holds them to the paths.',
  },
  cluster: {
    claim: 'The chart asks about the cluster, and was rendered without one.',
    settle: 'Give `helm.kubeVersion` and `helm.apiVersions` in tideway.yaml.',
  },
  defaults: {
    claim: 'A chart was rendered with its default values, which may not be enough.',
    settle: 'Give its values under `targets` in tideway.yaml.',
  },
  clusters: {
    claim: 'It is generated for clusters whose labels and annotations may not be in the input.',
    settle: 'List them under `clusters` in tideway.yaml.',
  },
  variables: {
    claim: 'It has variables whose values are not in the input.',
    settle: 'Add the ConfigMap or the Secret that holds them to the paths.',
  },
} satisfies Record<string, Guess>;

export function brokenSources(tree: LoadedTree, now: LoadedRevision, before: LoadedRevision | undefined): Mistake[] {
  const broken = tree.messages.unread.filter(({ defect }) => defect);
  if (broken.length === 0) return [];
  const earlier = treesOf(before);
  const defectsBefore = earlier.flatMap(({ messages }) => messages.unread.filter(({ defect }) => defect));
  const brokenBefore = new Set(defectsBefore.map((note) => subjectOf(note)?.key));
  const unreadBefore = whollyUnread(earlier);
  const builtBefore = new Set(allStacks(earlier.map(({ root }) => root)).map(({ owner }) => owner?.key));
  // The charts of such a repository get their values from its Applications, and need not work without them.
  const isGitOps = now.all.some(({ root }) => root.objects.some(isOwner));
  const hidden = hiddenBefore(tree.root, before);
  const isLocal = (repository: string): boolean =>
    [...now.all, ...(before?.all ?? [])].some(({ repositories }) => repositories.has(repository));

  return broken.flatMap((note): Mistake | [] => {
    const [defect, object] = [note.defect!, subjectOf(note)];
    if (!object || valueAt(object.body, 'spec', 'suspend') === true) return [];
    if (defect.repository !== undefined && !isLocal(defect.repository)) return [];
    const wasThere = brokenBefore.has(object.key);
    // A path is looked for even in a source that cannot be rendered.
    const wasBuilt = note.entryPoint
      ? before?.tree && (defect.code === 'missing-path' || before.tree.root.objects.length > 0)
      : builtBefore.has(object.key);
    // Nothing says that such a chart or overlay is meant to be built in this way, unless it did build.
    if ((note.entryPoint || tree.usesDefaults) && (wasThere || !wasBuilt)) return [];
    const mayBeOld = hidden.has(object) || (defect.code === 'build-failed' && unreadBefore.has(object.key));
    const lacksValues = defect.withValues === 'refused' || (defect.withValues === 'failed' && isGitOps);
    const guess =
      tree.usesDefaults && lacksValues
        ? GUESSES.defaults
        : (guessAbout(defect, object) ?? (!before || wasThere || mayBeOld ? ONLY_THESE_FILES : undefined));
    const { code, text, written, meant } = defect;
    const field = written === undefined ? undefined : pathOfText(object.body, written);
    const remedy = code === 'missing-path' ? 'correct the path, or add what it names.' : 'mend what the error names.';
    return {
      code,
      object,
      outcome: 'cannot be built',
      cause: text,
      origin: defect.origin ?? originOf({ object, path: field ?? [] }),
      because: 'Nothing of a source is applied until it builds.',
      help: meant ? `did you mean ${meant}?` : remedy,
      signature: 'cannot be built',
      guess,
      wasThere,
    };
  });
}

function guessAbout(defect: Defect, { type, body }: KubeObject): Guess | undefined {
  if (defect.lacking) return GUESSES[defect.lacking];
  if (type === APPLICATION_SET && /"clusters":/.test(toJsonText(body.spec))) return GUESSES.clusters;
  if (/\{\{|<no value>/.test(defect.written ?? '')) return GUESSES.clusters;
  const input = defect.written ?? (type === HELM_RELEASE ? toJsonText(body.spec) : '');
  return /\$\{(?!ARGOCD_)/.test(input) ? GUESSES.variables : undefined;
}

/** The object that declares a source. A chart or an overlay that is an entry point stands for itself. */
function subjectOf({ object, entryPoint, origin }: Note): KubeObject | undefined {
  if (!entryPoint || !origin) return object;
  const identity = { group: '', version: '', kind: entryPoint.kind, namespace: '', name: entryPoint.path };
  return place({ ...identity, labels: {}, annotations: {}, body: {}, origin }, { namespace: '' }, () => false);
}
