package media

import "revalidate/internal/region/outline"

// The formats of this family. Picture serves PNG, JPEG and GIF. There is no encoder for WebP, so its parts are PNG.
var (
	Picture = outline.Format{ParseFile: parsePicture, Damage: damagePicture, Binary: true, Costly: true}
	WebP    = outline.Format{ParseFile: parsePicture, Damage: damagePicture, Binary: true, Costly: true, PartExtension: ".png"}
	WAV     = outline.Format{ParseFile: parseWAV, Damage: damageTimeline, Binary: true}
	FFmpeg  = outline.Format{ParseFile: parseWithFFmpeg, Damage: damageTimeline, Binary: true, Costly: true}
	GLTF    = outline.Format{ParseFile: parseScene, Damage: damageScene, ReadsOtherFiles: true, Linking: outline.ToRegions}
	GLB     = outline.Format{ParseFile: parseScene, Damage: damageScene, ReadsOtherFiles: true, Linking: outline.ToRegions, Binary: true}
)
