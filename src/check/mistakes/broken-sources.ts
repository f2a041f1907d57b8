// Finds the unread sources that the deployer could not read either.
import { HELM_RELEASE } from '../../kube/gitops-types.ts';
import { place } from '../../kube/placement.ts';
import type { Defect } from '../../model/defect.ts';
import { pathOfText, toJsonText, valueAt } from '../../model/json.ts';
import type { Note } from '../../model/need.ts';
import { originOf, type KubeObject } from '../../model/object.ts';
import { hiddenBefore, treesOf, whollyUnread, type LoadedTree, type Mistake, type Revision } from './mistake.ts';

const LACKING = {
  values: 'It was rendered without values that are encrypted or not in the input.',
  cluster: 'The chart asks about the cluster, and was rendered without one.',
};

export function brokenSources(tree: LoadedTree, now: Revision, before: Revision | undefined): Mistake[] {
  const broken = tree.messages.unread.filter(({ defect }) => defect);
  if (broken.length === 0) return [];
  const earlier = treesOf(before);
  const defectsBefore = earlier.flatMap(({ messages }) => messages.unread.filter(({ defect }) => defect));
  const brokenBefore = new Set(defectsBefore.map((note) => subjectOf(note)?.key));
  const unreadBefore = whollyUnread(earlier);
  const hidden = hiddenBefore(tree.root, before);
  const isLocal = (repository: string): boolean =>
    [...now.all, ...(before?.all ?? [])].some(({ repositories }) => repositories.has(repository));

  return broken.flatMap((note): Mistake | [] => {
    const [defect, object] = [note.defect!, subjectOf(note)];
    if (!object || valueAt(object.body, 'spec', 'suspend') === true) return [];
    if (defect.repository !== undefined && !isLocal(defect.repository)) return [];
    const wasThere = brokenBefore.has(object.key);
    // Nothing says how a chart or an overlay that no source refers to is meant to be built, unless it did build.
    if (
      note.entryPoint &&
      (wasThere || !before?.tree || (defect.code === 'build-failed' && before.tree.root.objects.length === 0))
    )
      return [];
    const mayBeOld = hidden.has(object) || (defect.code === 'build-failed' && unreadBefore.has(object.key));
    const doubt =
      doubtAbout(defect, object, note) ??
      (!before || wasThere || mayBeOld ? 'What is deployed may differ from these files.' : undefined);
    const { code, text, written, meant } = defect;
    const field = written === undefined ? undefined : pathOfText(object.body, written);
    const remedy = code === 'missing-path' ? 'correct the path, or add what it names.' : 'mend what the error names.';
    return {
      code,
      object,
      outcome: 'cannot be built',
      cause: text,
      origin: defect.origin ?? originOf({ object, path: field ?? [] }),
      because: doubt ?? 'This change brings that in, and nothing of a source is applied until it builds.',
      help: meant ? `did you mean ${meant}?` : remedy,
      signature: 'cannot be built',
      isKnown: doubt === undefined,
      wasThere,
    };
  });
}

function doubtAbout(defect: Defect, { type, body }: KubeObject, { entryPoint }: Note): string | undefined {
  if (defect.lacking) return LACKING[defect.lacking];
  if (entryPoint && defect.refusesValues) return 'It was rendered with its default values, which may not be enough.';
  const input = defect.written ?? (type === HELM_RELEASE ? toJsonText(body.spec) : '');
  return /\$\{(?!ARGOCD_)/.test(input) ? 'It has variables whose values are not in the input.' : undefined;
}

/** The object that declares a source. A chart or an overlay that is an entry point stands for itself. */
function subjectOf({ object, entryPoint, origin }: Note): KubeObject | undefined {
  if (!entryPoint || !origin) return object;
  const identity = { group: '', version: '', kind: entryPoint.kind, namespace: '', name: entryPoint.path };
  return place({ ...identity, labels: {}, annotations: {}, body: {}, origin }, { namespace: '' }, () => false);
}
