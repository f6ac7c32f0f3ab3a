#pragma once

// The C++ interface lies in `discriminant::DISCRIMINANT_ABI`, an inline namespace that programs do
// not name. A release that changes a type's layout changes it, so that a program which was not
// recompiled fails to link and cannot misread an object.
#define DISCRIMINANT_ABI v3
