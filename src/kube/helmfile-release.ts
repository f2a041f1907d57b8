import { typeOf, type Manifest } from '../model/object.ts';
import { HELMFILE_RELEASE } from './gitops-types.ts';

/** The `spec` of the object that stands for a release of a helmfile. The ledger stores it, so it holds no values. */
export type HelmfileReleaseSpec = {
  readonly releaseName: string;
  /** `NAMESPACE/NAME` of this object, with no namespace if the helmfile gives none. It is valid in `needs`. */
  readonly id: string;
  readonly chart: string;
  readonly version?: string;
  readonly kubeContext?: string;
  /** The `id` of each release that it needs. One that is left out is replaced by those that it needs in turn. */
  readonly needs: string[];
  /** Its helmfile, from the folder of the top one. A file that is included again has a number after its name. */
  readonly file: string;
  /** The files that helmfile finishes just before it begins that one. */
  readonly after: string[];
  /** How many groups of its file come before its own, counting those whose releases are all left out. */
  readonly group: number;
  /** In a check: the `id` of each release of its file that has `installed: false`. */
  readonly uninstalls?: string[];
  readonly wait: boolean | 'legacy';
  readonly waitForJobs: boolean;
  readonly deleteWait: boolean;
  readonly takeOwnership: boolean;
  readonly createNamespace: boolean;
  /** In seconds. */
  readonly timeout?: number;
  /** Why helmfile would neither sync nor uninstall it. */
  readonly skipped?: 'selector' | 'condition';
};

export function isHelmfileRelease(manifest: Pick<Manifest, 'group' | 'kind'>): boolean {
  return typeOf(manifest) === HELMFILE_RELEASE;
}

/** Only the loader makes these objects, so the shape is not checked again. */
export function releaseSpecOf({ body }: Manifest): HelmfileReleaseSpec {
  return body.spec as HelmfileReleaseSpec;
}
