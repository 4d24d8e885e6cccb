export const bytesOf = (base64: string): Uint8Array<ArrayBuffer> => {
  const binary = atob(base64);
  return new Uint8Array(binary.length).map((_zero, index) => binary.charCodeAt(index));
};

export const textOf = (base64: string): string => new TextDecoder().decode(bytesOf(base64));

/** A data URL has no origin, whereas a blob URL would share the app's. */
export const addressOf = ({ mimeType, base64 }: { mimeType: string; base64: string }): string =>
  `data:${mimeType};base64,${base64}`;
