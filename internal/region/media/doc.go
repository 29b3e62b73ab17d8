// Package media divides pictures into rectangles, sound and video into spans of time, and glTF scenes into nodes. It
// touches no file, clock or variable itself, and gets other files and ffmpeg from an [outline.Resolver].
//
// # Pictures
//
// `#xywh=LEFT,TOP,WIDTH,HEIGHT` is in pixels, and `#xywh=percent:0,0,50,50` in percent. A JPEG is first turned as its
// Exif data says. The digest covers the decoded pixels, in every frame of a GIF. The colour profile counts only for a
// command that reads the file. An animated PNG or WebP has no regions, and `challenge` cannot damage a WebP.
//
// # Sound and video
//
// `#t=START,END` is in seconds, or like `#t=1:30,1:45.5`. Either end may be left out. A span is widened to hundredths
// of a second, and covers the decoded samples, frames and subtitles of every track.
//
// Plain WAV is read directly. All else needs `ffmpeg` on `PATH`, and is decoded again if that program changes. A lossy
// codec alters all of a file each time that it encodes it, so only an edit that copies the rest leaves other spans as
// they were. A clip from ffmpeg is encoded anew, and has no subtitles.
//
// # Scenes
//
// A node is named by its name or, if that is missing or shared, by its index. It covers its children, meshes,
// materials, textures, camera, light, skin and animations, and the transforms and animations of its ancestors. Buffers
// and pictures in other files of the workspace count by their content. How the data is ordered or interleaved does not
// count. Scenes and unused things are in `#:own`.
//
// A node that uses an extension which may refer to anything, such as `EXT_meshopt_compression`, covers the whole scene
// and has no part. Draco, Basis, WebP, instancing, lights and the material extensions but `variants` are understood. A
// reference that leads nowhere is an error for every node.
package media
