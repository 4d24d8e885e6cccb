export const bytesOf = (base64: string): Uint8Array<ArrayBuffer> => {
  const binary = atob(base64);
  return new Uint8Array(binary.length).map((_zero, index) => binary.charCodeAt(index));
};

export const textOf = (base64: string): string => new TextDecoder().decode(bytesOf(base64));
