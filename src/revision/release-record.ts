import * as v from 'valibot';

const ReadSchema = v.object({ path: v.string(), accept: v.optional(v.string()), digest: v.string() });

/** How the chart of a child stack was rendered. */
export const ReleaseRecordSchema = v.object({
  /** Its `.Release.Revision`. */
  revision: v.number(),
  /** Which of its hooks run. None do for a release that is adopted as it is. */
  operation: v.picklist(['install', 'upgrade', 'rollback', 'adopt']),
  /** The digest of its chart and values. It is absent while the chart fails for want of what comes before it. */
  inputs: v.optional(v.string()),
  /** What the chart asked of the cluster, with the digest of each answer. */
  reads: v.array(ReadSchema),
  /** It may render differently from the same inputs and answers, as when it generates a value. */
  varies: v.optional(v.boolean()),
});

export type ReleaseRecord = Readonly<v.InferOutput<typeof ReleaseRecordSchema>>;
export type ClusterRead = Readonly<v.InferOutput<typeof ReadSchema>>;
